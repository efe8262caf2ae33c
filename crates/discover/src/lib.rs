//! Measures the law library, and grows it from a corpus of programs.

pub mod derive;
