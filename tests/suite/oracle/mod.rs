//! The right answers, computed in plain Rust over host values.

pub mod aggregate;
pub mod arithmetic;
pub mod exact;
pub mod group;
pub mod order;
pub mod statistics;
pub mod tree;
pub mod value;
