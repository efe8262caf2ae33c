//! The transforms, held to finite differences and to plain loops on the reference interpreter.

mod batching;
mod catalogue;
mod custom;
mod derivatives;
mod fusion;
mod harness;
mod kinks;
mod refusals;
mod regions;
mod structure;
