//! The operators, one verb a file. Each has a form over [`Column`](crate::column::Column) that
//! other operators build on, and a public form that checks its arguments and opens a batch.

mod aggregate;
mod arith;
mod cast;
mod choose;
mod compare;
mod cumulative;
mod distinct;
mod evaluate;
mod extent;
mod filter;
mod group;
mod keys;
mod logic;
mod lookup;
mod nested;
mod operand;
mod reduce;
mod sort;
mod take;
mod text;
mod transfer;
mod unify;

pub use arith::arith;
pub use choose::coalesce;
pub use distinct::DistinctOrder;
pub use filter::filter_columns;
pub use group::{GroupBy, group_by};
pub use lookup::NullMatching;
pub use operand::Operand;
pub use sort::{FloatOrder, SortOptions, lexsort, lexsort_top_k};
