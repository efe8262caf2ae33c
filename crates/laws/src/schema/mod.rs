//! The equalities that need induction, each as trusted code.

use crate::Schema;

pub static SCHEMAS: &[Schema] = &[];
