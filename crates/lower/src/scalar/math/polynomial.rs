//! Evaluates a polynomial. The order of operations depends on its length alone.

use crate::scalar::value::Value;

/// Coefficients for each width, lowest first.
pub struct Polynomial {
    pub single: &'static [f32],
    pub double: &'static [f64],
}

impl Polynomial {
    fn terms<'a>(&self, x: Value<'a>) -> Vec<Value<'a>> {
        if x.width() == 32 {
            self.single.iter().map(|&c| x.like(f64::from(c))).collect()
        } else {
            self.double.iter().map(|&c| x.like(c)).collect()
        }
    }

    /// By Horner's rule where it counts for accuracy, and throughout if the polynomial is short.
    pub fn at<'a>(&self, x: Value<'a>) -> Value<'a> {
        let mut terms = self.terms(x);
        if terms.len() > 9 {
            let upper = in_pairs(&terms.split_off(terms.len() / 5), x);
            terms.push(upper);
        }
        horner(&terms, x)
    }

    /// With a shorter chain of dependencies, for a correction whose rounding matters little.
    pub fn promptly_at<'a>(&self, x: Value<'a>) -> Value<'a> {
        let terms = self.terms(x);
        if terms.len() > 4 { in_pairs(&terms, x) } else { horner(&terms, x) }
    }
}

fn horner<'a>(terms: &[Value<'a>], x: Value<'a>) -> Value<'a> {
    let sum = terms.iter().copied().rev().reduce(|sum, term| sum.mul_add(x, term));
    sum.expect("a polynomial has terms")
}

/// One more multiplication than Horner's rule, for half its latency.
fn in_pairs<'a>(terms: &[Value<'a>], x: Value<'a>) -> Value<'a> {
    let pairs: Vec<_> = terms.chunks(2).map(|pair| horner(pair, x)).collect();
    horner(&pairs, x * x)
}
