//! What a scan would have to read, for the cost model.

/// The rows that a scan would read after skipping, and its columns in the projection's order.
pub(crate) struct ScanEstimate {
    pub rows: f64,
    pub columns: Vec<ColumnRead>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ColumnRead {
    /// What it takes on the device.
    pub bytes: f64,
    /// The bytes to copy there from host memory.
    pub upload: f64,
    pub pages: Option<PageTotals>,
    /// The fraction that is on the device already.
    pub resident: f64,
    pub retention: Retention,
}

/// Whether a column stays on the device for later queries.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Retention {
    #[default]
    Never,
    IfPinned,
    Always,
}

/// The pages of a column in a file.
#[derive(Clone, Copy, Default)]
pub(crate) struct PageTotals {
    pub chunks: f64,
    pub file_bytes: f64,
    /// Decompressed bytes, of the quick codecs, Snappy and LZ4, and of the others. Those of a
    /// codec that is slower than ZSTD count several times.
    pub snappy_bytes: f64,
    pub zstd_bytes: f64,
}
