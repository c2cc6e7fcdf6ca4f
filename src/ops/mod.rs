//! The operators, one verb a file. Each has a form over [`Column`](crate::column::Column) that
//! other operators build on, and a public form that checks its arguments and opens a GPU batch.

mod aggregate;
mod arith;
mod arrange;
mod call;
mod cast;
mod choose;
mod compare;
mod concat;
mod cumulative;
mod distinct;
mod extent;
mod filter;
mod frame;
mod group;
mod host_column;
mod import_cache;
mod join;
mod keys;
mod logic;
mod lookup;
mod merge;
mod nested;
mod operand;
mod pin;
mod reduce;
mod search;
mod sort;
mod take;
mod text;
mod transfer;
mod unify;
mod window;

pub use arith::arith;
pub use arrange::Keep;
pub use call::{Datum, call_function, call_without_promotion};
pub use choose::coalesce;
pub use distinct::DistinctOrder;
pub use filter::filter_columns;
pub use group::{GroupBy, group_by};
pub use host_column::HostColumn;
pub use import_cache::{
    ImportCacheInfo, clear_import_cache, import_cache_info, import_cache_limit,
};
pub use join::AsOfStrategy;
pub use lookup::NullMatching;
pub use nested::ExplodeOptions;
pub use operand::Operand;
pub use pin::pin;
pub use sort::{FloatOrder, SortOptions, lexsort, lexsort_top_k};

pub(crate) use aggregate::{Measure, Partials, TRIAL as AGGREGATE_TRIAL};
pub(crate) use frame::{Base, Frame, NarrowColumns};
pub(crate) use group::groups_by_appearance;
pub(crate) use host_column::{import, release_imports};
pub(crate) use import_cache::{Admission, EntryId, count_lookup};
pub(crate) use join::{AsOfBuild, Build, Inequality, Key, Residual};
pub(crate) use keys::TRIAL as HASH_TRIAL;
pub(crate) use merge::RunHead;
pub(crate) use search::check_rows;
pub(crate) use sort::TRIAL as SORT_TRIAL;
pub(crate) use unify::united;
pub(crate) use window::{Carry, Direction, FrameAggregate, Over};

pub(crate) fn declare_kernels(set: &mut crate::gpu::ClosedSet) {
    aggregate::declare_kernels(set);
    cumulative::declare_kernels(set);
    extent::declare_kernels(set);
    join::declare_kernels(set);
    keys::declare_kernels(set);
    search::declare_kernels(set);
    sort::declare_kernels(set);
    take::declare_kernels(set);
}
