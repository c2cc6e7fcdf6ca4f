//! Parquet. The host reads footers and page headers, and sends the pages to the device as they are.

mod cache;
mod codec;
mod columns;
mod condition;
mod dataset;
mod decode;
mod drift;
mod file;
mod filter;
mod footer;
mod handle;
mod host;
mod listing;
mod options;
mod page_index;
mod pages;
mod partitions;
mod predicate;
mod prune;
mod ranges;
mod resident;
mod scan;
mod schema;
mod selection;
mod snapshot;
mod write;

pub use cache::{ParquetCacheInfo, clear_parquet_cache, parquet_cache_info, parquet_cache_limit};
pub use dataset::{IntoParquetDataset, ParquetDataset, read_parquet};
pub use file::{ParquetColumns, ParquetFile};
pub use filter::{FilterValue, ParquetFilter};
pub use options::{Decompression, ReadOptions, ReadStats};
pub use write::{WriteOptions, write_parquet};

pub(crate) use condition::Condition;
pub(crate) use decode::{SNAPPY_TRIAL, declare_kernels};
pub(crate) use predicate::Predicate;
pub(crate) use scan::{ChunkSize, ChunkSummary, MAX_SPARSE_SHARE, Scan};
pub(crate) use selection::RowSelection;
