//! The library's measurement of itself, its export, and its growth.

mod coherence;
mod egglog;
mod mint;
