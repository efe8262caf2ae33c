//! Comparisons of masks, where false is less than true.

use super::value::Value;
use crate::kernel::Compare;

pub fn compare<'a>(op: Compare, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    match op {
        Compare::Eq => !(a ^ b),
        Compare::Ne => a ^ b,
        Compare::Lt => b.and_not(a),
        Compare::Le => !a | b,
        Compare::Gt => a.and_not(b),
        Compare::Ge => a | !b,
    }
}
