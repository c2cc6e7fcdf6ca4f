//! The integration tests, in one binary that also runs without cargo from the repository root.
//!
//! `columns` generates the input, `oracle` computes the answers on the host, `check` compares the
//! two and `child` gives a test a process of its own. Every other module tests one subject.

mod check;
mod child;
mod columns;
mod oracle;

mod arithmetic;
mod bad_input;
mod batch;
mod choose;
mod collect;
mod compare;
mod compiling;
mod cumulative;
mod distinct;
mod environment;
mod filter;
mod float_sum;
mod functions;
mod group_by;
mod host_scalar;
mod kernels;
mod large_column;
mod logic;
mod long_strings;
mod lookup;
mod memory;
mod nested;
mod overrides;
mod parquet;
mod plan;
mod profile;
mod query;
mod reduce;
mod reference;
mod round_trip;
mod slice;
mod soft_float;
mod sort;
mod statistics;
mod stored;
mod take;
mod text;
mod threads;
mod tiers;
mod upload;
