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

impl ColumnRead {
    /// The share of its row groups that have one of so many `rows`, if those are scattered.
    pub fn share_with(&self, rows: f64) -> f64 {
        self.pages.map_or(1.0, |pages| 1.0 - (1.0 - 1.0 / pages.chunks.max(1.0)).powf(rows))
    }

    /// A read of only this `share` of it, which does not make it resident.
    pub fn part(self, share: f64) -> Self {
        let pages = self.pages.map(|pages| PageTotals {
            chunks: share * pages.chunks,
            file_bytes: share * pages.file_bytes,
            snappy_bytes: share * pages.snappy_bytes,
            zstd_bytes: share * pages.zstd_bytes,
        });
        Self { bytes: share * self.bytes, pages, retention: Retention::Never, ..self }
    }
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
