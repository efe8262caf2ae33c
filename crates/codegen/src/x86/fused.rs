//! Chooses the form of each fused multiply-add. Every form overwrites one of its operands, so
//! taking one that is dead afterwards saves a move and a register.

use regalloc2::VReg;

use super::machine::{Arg, Machine, Op};

/// The instructions that define a value and that last read it.
#[derive(Clone, Copy, Default)]
struct Lifetime {
    first: usize,
    last: usize,
}

/// Replaces every [`Op::Fused`] with a plain instruction.
pub fn choose_forms(machine: &mut Machine) {
    let lifetimes = lifetimes(machine);
    for block in &machine.blocks {
        for position in block.insts.clone() {
            let inst = &mut machine.insts[position];
            let Op::Fused { forms: [form132, form213, form231], read } = inst.op else { continue };
            let [Arg::Def(new, size), mut a, mut b, c] = machine.args[inst.args.clone()] else {
                unreachable!("a multiply-add has a result and three operands");
            };
            // A value from outside the loop is read again on the next trip.
            let dies = |arg| {
                register(arg).map(|value| lifetimes[value.vreg()]).is_some_and(|lifetime| {
                    lifetime.last == position && lifetime.first >= block.loop_start
                })
            };
            if register(a).is_none() || (dies(b) && !dies(a)) {
                (a, b) = (b, a);
            }
            let (form, overwritten, second, third) = match (register(b), register(c)) {
                (_, None) => (form213, a, b, c),
                _ if dies(c) || !dies(a) => (form231, c, a, b),
                (None, _) => (form132, a, c, b),
                (Some(_), _) => (form213, a, b, c),
            };
            let old = register(overwritten).expect("at most one operand is in memory");
            let third = register(third).map_or(third, |value| Arg::Either { value, size, read });
            inst.op = Op::Plain(form);
            inst.args.end -= 1;
            let args = [Arg::Update { old, new, size }, second, third];
            machine.args[inst.args.clone()].copy_from_slice(&args);
        }
    }
}

fn register(arg: Arg) -> Option<VReg> {
    if let Arg::Use(value, _) | Arg::Either { value, .. } = arg { Some(value) } else { None }
}

/// Right for vectors, which is all that a multiply-add reads.
fn lifetimes(machine: &Machine) -> Vec<Lifetime> {
    let mut lifetimes = vec![Lifetime::default(); machine.registers];
    for block in &machine.blocks {
        for param in &block.params {
            lifetimes[param.vreg()].first = block.insts.start;
        }
        for position in block.insts.clone() {
            for &arg in machine.args(&machine.insts[position]) {
                if let Arg::Def(new, _) | Arg::Update { new, .. } = arg {
                    lifetimes[new.vreg()].first = position;
                }
                if let Arg::Use(old, _) | Arg::Either { value: old, .. } | Arg::Update { old, .. } =
                    arg
                {
                    lifetimes[old.vreg()].last = position;
                }
            }
        }
        for value in &block.passed {
            lifetimes[value.vreg()].last = block.insts.end - 1;
        }
    }
    lifetimes
}
