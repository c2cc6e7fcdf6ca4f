//! Launches the kernels of wgsl/parquet/ on a batch that is on the device.

use std::mem::offset_of;
use std::ops::Range;

use itertools::iproduct;

use super::narrow::Narrowing;
use super::shape::Conversion;
use super::table::{BAD_COMPRESSION, Entry, constants};
use super::trial::TRIAL;
use super::zstd;
use crate::column::{Column, Pass, spans};
use crate::error::Result;
use crate::gpu::overrides::{self, Route};
use crate::gpu::{self, Buffer, ClosedSet, Dispatch, ErrorWord, Frequency};

/// The bytes reserved for a page's `State` in wgsl/lib/parquet/walk.wgsl.
const STATE_BYTES: usize = 64;
/// A round's loop steps, shared among the lanes of the narrowest subgroup, which loop together.
const ROUND_STEPS: usize = 1280 / 4;
/// The rounds of a full launch on a GPU, which ends its submission. A page's rounds run in
/// sequence, so they take time however few bytes the launch binds.
const SUBMISSION_ROUNDS: usize = 3072;
const MAX_THREADS: usize = 256 * 65_535;

pub(super) struct Kernels {
    pub bytes: Buffer,
    pub pages: Buffer,
    page_count: usize,
    slots: Buffer,
    slot_count: usize,
    states: Buffer,
    error: ErrorWord,
    pub rounds_per_launch: usize,
}

// msl-overrides/snappy.metal reads these as four adjacent words.
const _: () = assert!(
    offset_of!(Entry, source_end) == offset_of!(Entry, source) + 4
        && offset_of!(Entry, start) == offset_of!(Entry, source) + 8
        && offset_of!(Entry, end) == offset_of!(Entry, source) + 12
);

/// The route for decompressing pages of `bytes` in total. Four bytes count as one row.
pub(super) fn decompression_route(codec: &str, bytes: usize) -> Result<Route> {
    if codec == "snappy" { overrides::route(&TRIAL, bytes / 4) } else { Ok(Route::WGSL) }
}

/// The most rounds that wgsl/parquet/decompress.wgsl or its override takes. A round of short
/// elements reads 2,048 bytes, writes that many on average, or ends before a long element. A long
/// element has 525 bytes or more, and takes two rounds of its own.
pub(super) fn decompression_rounds(stored: usize, bytes: usize) -> usize {
    stored / 1024 + bytes / 128 + 4
}

/// The most rounds of a kernel that advances by a window of bytes or by 256 elements in each.
pub(super) fn chain_rounds(bytes: usize, elements: usize) -> usize {
    bytes / 1024 + elements.min(bytes) / 256 + 1
}

impl Kernels {
    pub fn new(
        bytes: usize,
        page_count: usize,
        slot_count: usize,
        error: ErrorWord,
    ) -> Result<Self> {
        Ok(Self {
            bytes: Buffer::scratch(bytes)?,
            pages: Buffer::new(page_count * size_of::<Entry>())?,
            page_count,
            slots: Buffer::scratch(8 * slot_count)?,
            slot_count,
            states: Buffer::new(page_count * STATE_BYTES)?,
            error,
            rounds_per_launch: (gpu::limits()?.divergent_steps / ROUND_STEPS)
                .min(SUBMISSION_ROUNDS),
        })
    }

    pub fn dispatch(&self, kernel: Dispatch) -> Dispatch {
        kernel
            .param("page_count", self.page_count)
            .bind("bytes", &self.bytes)
            .bind("pages", &self.pages)
            .bind("slots", &self.slots)
            .raises("error", self.error.clone())
    }

    /// Runs a kernel built on wgsl/lib/parquet/walk.wgsl, for as long as the slowest page may take.
    pub fn walk(&self, kernel: Dispatch, rounds: usize) -> Result<()> {
        self.walk_by(&Route::WGSL, kernel, rounds)
    }

    fn walk_by(&self, route: &Route, kernel: Dispatch, rounds: usize) -> Result<()> {
        let each = self.rounds_per_launch;
        let launches = rounds.div_ceil(each);
        let kernel = kernel.share(each.min(rounds) as f64 / SUBMISSION_ROUNDS as f64);
        let kernel =
            kernel.bind("states", &self.states).param("rounds", each).param("launches", launches);
        (0..launches).try_for_each(|launch| {
            route.run(kernel.clone().param("launch", launch), self.page_count)
        })
    }

    pub fn decompress(&self, route: &Route, codec: &'static str, rounds: usize) -> Result<()> {
        let kernel = self
            .dispatch(page_kernel("parquet/decompress").define("codec", codec))
            .param("entry_words", size_of::<Entry>() / 4)
            .param("source_word", offset_of!(Entry, source) / 4)
            .param("cause", BAD_COMPRESSION);
        self.walk_by(route, kernel, rounds)
    }

    pub fn runs(&self, of_levels: bool, rounds: usize) -> Result<()> {
        self.walk(self.dispatch(page_kernel("parquet/runs").define("of_levels", of_levels)), rounds)
    }

    /// From the runs of levels to each row's validity and rank. No page has more than `max_rows`.
    pub fn ranks(&self, words: usize, max_rows: usize, is_nullable: bool) -> Result<()> {
        threads(self.dispatch(page_kernel("parquet/levels")).param("words", words), words)?;
        let kernel =
            self.dispatch(page_kernel("parquet/ranks")).param("is_nullable", is_nullable.into());
        self.walk(kernel, max_rows.div_ceil(32 * 2048))
    }

    pub fn strings(&self, rounds: usize) -> Result<()> {
        self.walk(self.dispatch(page_kernel("parquet/strings")), rounds)
    }

    pub fn delta(&self, stream: &'static str, max_rows: usize) -> Result<()> {
        self.walk(
            self.dispatch(page_kernel("parquet/delta").define("stream", stream)),
            max_rows.div_ceil(2048),
        )
    }

    pub fn unsplit(&self, blocks: usize, width: usize) -> Result<()> {
        threads(
            self.dispatch(page_kernel("parquet/unsplit"))
                .param("blocks", blocks)
                .param("width", width),
            blocks,
        )
    }

    pub fn rebuild(&self, blocks: usize) -> Result<()> {
        let minima = Buffer::new(4 * self.slot_count / 7)?;
        let (mut first_child, mut first_node) = (0, 0);
        for level in 1..=self.slot_count.max(1).ilog(8) as usize {
            let nodes = self.slot_count >> (3 * level);
            let kernel = Dispatch::new("parquet/minima")
                .bind("slots", &self.slots)
                .bind("minima", &minima)
                .param("level", level)
                .param("nodes", nodes)
                .param("first_node", first_node)
                .param("first_child", first_child);
            threads(kernel, nodes)?;
            (first_child, first_node) = (first_node, first_node + nodes);
        }
        let kernel = self.dispatch(page_kernel("parquet/rebuild")).bind("minima", &minima);
        threads(kernel.param("slot_count", self.slot_count).param("blocks", blocks), blocks)
    }

    pub fn check_utf8(&self, blocks: usize) -> Result<()> {
        threads(self.dispatch(page_kernel("parquet/utf8")).param("blocks", blocks), blocks)
    }

    /// Writes `rows` of `out`, from a table of spans and its length.
    pub fn assemble(
        &self,
        (conversion, width): (Conversion, usize),
        (table, span_count): (&Buffer, usize),
        (out, narrowing): (&Column, Option<&Narrowing>),
        rows: Range<usize>,
    ) -> Result<()> {
        let kernel = self
            .dispatch(assemble_kernel(conversion))
            .bind("spans", table)
            .param("span_count", span_count)
            .param("width", width)
            .param("first_written", rows.start);
        let kernel = narrowing.iter().fold(kernel.with_spares(), |kernel, n| n.bind(kernel));
        Pass::new(kernel).write(out, rows.start / 32 * 32..rows.end)
    }
}

fn threads(kernel: Dispatch, count: usize) -> Result<()> {
    spans(0..count, MAX_THREADS).try_for_each(|span| {
        kernel.clone().param("first_thread", span.start).run(span.len().div_ceil(256))
    })
}

/// A kernel built on wgsl/lib/parquet/pages.wgsl.
pub(super) fn page_kernel(name: &'static str) -> Dispatch {
    Dispatch::new(name).define("constants", constants())
}

fn assemble_kernel(conversion: Conversion) -> Dispatch {
    page_kernel("parquet/assemble")
        .define("conversion", conversion.name())
        .define("tick", conversion.tick())
}

pub(crate) fn declare_kernels(set: &mut ClosedSet) {
    use Frequency::{Always, Common, Rare};
    for (often, codec) in [(Always, "snappy"), (Common, "lz4")] {
        set.add(often, page_kernel("parquet/decompress").define("codec", codec));
    }
    for kernel in zstd::kernels() {
        set.add(Common, kernel);
    }
    for of_levels in [false, true] {
        set.add(Always, page_kernel("parquet/runs").define("of_levels", of_levels));
    }
    for name in ["parquet/levels", "parquet/ranks", "parquet/strings", "parquet/utf8"] {
        set.add(Always, page_kernel(name));
    }
    for stream in ["numbers", "prefixes", "lengths"] {
        set.add(Rare, page_kernel("parquet/delta").define("stream", stream));
    }
    for kernel in [
        page_kernel("parquet/unsplit"),
        page_kernel("parquet/rebuild"),
        Dispatch::new("parquet/minima"),
    ] {
        set.add(Rare, kernel);
    }
    let int96 = [1, 1_000, 1_000_000, 1_000_000_000].map(Conversion::Int96);
    let int96 = int96.into_iter().chain([Conversion::CappedInt96]);
    let others = [
        (Always, Conversion::Number, &[32, 64, 128][..]),
        (Always, Conversion::View, &[128]),
        (Always, Conversion::Code, &[32]),
        (Common, Conversion::Bit, &[1]),
        (Common, Conversion::Number, &[8, 16]),
        (Common, Conversion::BigEndian, &[32, 64, 128]),
    ];
    for (often, conversion, widths) in int96.map(|time| (Rare, time, &[64][..])).chain(others) {
        for (&bits, nullable) in iproduct!(widths, [false, true]) {
            set.add(often, Pass::new(assemble_kernel(conversion)).declared_writing(bits, nullable));
        }
    }
}
