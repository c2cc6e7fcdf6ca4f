//! Apache Arrow compute on the GPU that you already own, through Metal or Vulkan.
//!
//! Bring a column to the device as an [`Array`], filter, sort or group it there, and take the
//! result back with [`Array::to_arrow`]. A [`Query`] fuses expressions over several columns, and a
//! [`Plan`] runs whole queries over tables of any size. The device opens on first use.
//!
//! ```
//! use arrowmetal::arrow::array::{AsArray, Float64Array, Int32Array};
//! use arrowmetal::{Array, group_by};
//!
//! let shop = Array::from_arrow(&Int32Array::from(vec![7, 3, 7]))?;
//! let price = Array::from_arrow(&Float64Array::from(vec![0.5, 2.0, 1.25]))?;
//! let totals = group_by(&[&shop])?.sum(&price)?.to_arrow()?;
//! assert_eq!(totals.as_primitive(), &Float64Array::from(vec![2.0, 1.75]));
//! # Ok::<(), arrowmetal::Error>(())
//! ```

mod closed_set;
mod column;
mod error;
mod expr;
mod formula;
mod function;
mod gpu;
mod ops;
mod overrides;
mod parquet;
pub mod placement;
mod plan;
mod source;

pub use arrow;

pub use self::parquet::{
    Decompression, FilterValue, IntoParquetDataset, ParquetCacheInfo, ParquetColumns,
    ParquetDataset, ParquetFile, ParquetFilter, ReadOptions, ReadStats, WriteOptions,
    clear_parquet_cache, parquet_cache_info, parquet_cache_limit, read_parquet, write_parquet,
};
pub use closed_set::precompile;
pub use column::{Array, NativeType, Scalar};
pub use error::{Error, Result};
pub use expr::{
    Expr, IntoColumn, Query, SortKey, WindowFrame, WindowFunction, WindowSpec, coalesce_expr, col,
    concat_expr, lit, parse_type,
};
pub use formula::{ArithOp, CompareOp, UnaryOp};
pub use function::{
    Agg, AggregateCost, AggregateFunction, DatePart, ExactNumber, FunctionCost, HostScalar, Misfit,
    Period, Rounding, ScalarFunction, aggregate_functions, scalar_functions,
};
pub use gpu::{
    Batch, Config, DeviceInfo, DeviceState, KernelState, KernelTiming, Memory, OverrideStatus,
    Profiler, Readiness, Settings, Stats, batch, cache_dir, configure, count_host_fallback,
    device_info, device_name, guard_exit, interruptible, memory, open_in_background, profile,
    readiness, settings, stats,
};
pub use ops::{
    AsOfStrategy, Datum, DistinctOrder, ExplodeOptions, FloatOrder, GroupBy, HostColumn,
    ImportCacheInfo, Keep, NullMatching, Operand, SortOptions, arith, call_function,
    call_without_promotion, clear_import_cache, coalesce, filter_columns, group_by,
    import_cache_info, import_cache_limit, lexsort, lexsort_top_k, pin,
};
pub use overrides::check_overrides;
pub use plan::{
    Aggregation, AsOfJoin, Join, JoinKind, Plan, PlanBatches, PlanResult, PreparedPlan, Source,
    Window, explain_plan, run_plan,
};
pub use source::{ArrowStream, ColumnStatistics, SourceColumn, Statistics};

/// Fault injection, for the project's own tests. It is no part of the stable API.
#[cfg(feature = "faults")]
#[doc(hidden)]
pub mod faults {
    pub use crate::gpu::faults::{Fault, inject, withdraw};
}

/// The version of this crate.
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}
