//! The circular functions on a device. An angle that is too large for the formulas is reduced by
//! Payne and Hanek's method, which is exact at any magnitude.

use std::f64::consts::FRAC_PI_2;

use tensure_ir::op::{Compare, Elementwise, Unary};

use super::float::{function, layout, split};
use super::formula::formula;
use crate::print::var::{Ty, Var};

/// The bits of 1 / 2π, after one word of the zeros before its binary point.
const TURNS: [u64; 20] = [
    0,
    0x28be_60db_9391_054a,
    0x7f09_d5f4_7d4d_3770,
    0x36d8_a566_4f10_e410,
    0x7f94_58ea_f7ae_f158,
    0x6dc9_1b8e_9093_74b8,
    0x0192_4bba_8274_6487,
    0x3f87_7ac7_2c4a_69cf,
    0xba20_8d7d_4bae_d121,
    0x3a67_1c09_ad17_df90,
    0x4e64_758e_60d4_ce7d,
    0x2721_17e2_ef7e_4a0e,
    0xc7fe_25ff_f781_6603,
    0xfbcb_c462_d682_9b47,
    0xdb4d_9fb3_c9f2_c26d,
    0xd3d1_8fd9_a797_fa8b,
    0x5d49_eeb1_faf9_7c5e,
    0xcf41_ce7d_e294_a4ba,
    0x9afe_d7ec_47e3_5742,
    0x1580_cc11_bf1e_daea,
];

/// The sine, cosine or tangent of an angle that needs no exact reduction.
pub fn circular_within_turn(op: Unary, x: Var) -> Var {
    if x.w.target.is_host() { function(op, x) } else { formula(Elementwise::Unary(op), &[x]) }
}

/// The same, of any angle.
pub fn circular<'w>(op: Unary, x: Var<'w>) -> Var<'w> {
    let near = circular_within_turn;
    let limit = 2f64.powi(if x.ty == Ty::F32 { 18 } else { 40 });
    near(op, x).except(x.abs().gt(limit) & x.abs().lt(f64::INFINITY), || {
        let (quadrant, rest) = reduce(x);
        let (sine, cosine) = (near(Unary::Sin, rest), near(Unary::Cos, rest));
        let turned = |quadrant: Var<'w>| ((quadrant & 1).ne(0), (quadrant & 2).ne(0));
        let [sine, cosine] = [quadrant, quadrant + 1].map(turned).map(|(is_odd, is_far)| {
            let value = sine.unless(is_odd, cosine);
            value.unless(is_far, -value)
        });
        let odd = if op == Unary::Tan { sine / cosine } else { sine };
        if op == Unary::Cos { cosine } else { odd.unless(x.lt(0.0), -odd) }
    })
}

/// `|x|` as a number of quarter turns, and the angle that is left, which is at most π / 4.
fn reduce(x: Var) -> (Var, Var) {
    let ((significand, field), (mantissa, bias)) = (split(x), layout(x.ty));
    // The bits of 1 / 2π before this position contribute only whole turns.
    let position = field - (bias + mantissa - 64);
    let (first, offset) = (position >> 6, position & 63);
    let word = |ahead: usize| {
        let choices = TURNS[ahead..=(bias - mantissa + 64) as usize / 64 + ahead].iter().zip(0..);
        choices.fold(first.like(0), |word, (&bits, at): (_, i64)| {
            word.unless(first.eq(at), bits as i64)
        })
    };
    let window = |ahead| word(ahead) << offset | word(ahead + 1) >> 1 >> (offset ^ 63);
    let ((middle, spill), (_, below)) =
        (product(significand, window(1)), product(significand, window(2)));
    let low = middle + below;
    let carry = low.compare(Compare::Lt, middle, false).to_unsigned(Ty::I64);
    let high = significand * window(0) + spill + carry;

    // `high` and `low` are the fraction of a turn. The rest is signed, in quarter turns.
    let unit = 0.5f64.powi(64);
    let (upper, lower) = ((high << 2 | low >> 62).to(x.ty), (low << 2).to_unsigned(x.ty));
    ((high + (1 << 61)) >> 62, (upper + lower * unit) * (unit * FRAC_PI_2))
}

/// The low and the high half of an unsigned product, from pieces that any device can multiply.
fn product<'w>(a: Var<'w>, b: Var<'w>) -> (Var<'w>, Var<'w>) {
    let halves = |x: Var<'w>| (x & 0xffff_ffff, x >> 32);
    let ((a0, a1), (b0, b1)) = (halves(a), halves(b));
    let (inner, carry) = halves(a1 * b0 + ((a0 * b0) >> 32));
    (a * b, a1 * b1 + carry + ((a0 * b1 + inner) >> 32))
}
