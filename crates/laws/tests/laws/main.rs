//! The law library, its language, and the checker.

mod library;
