//! Measures columns, so that keys and accumulators take only the bits that the data needs.

use std::num::NonZero;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::iproduct;
use lru::LruCache;
use parking_lot::Mutex;

use crate::column::{Array, Bounds, Column, Form, Identity, Kind, Pass, Physical};
use crate::error::Result;
use crate::formula::Formula;
use crate::gpu::{self, Buffer, ClosedSet, Dispatch, Frequency};

/// The most workgroups for a segment. The host reads the extent of each.
const WORKGROUPS: usize = 1024;
/// Added to binary exponents, so that they are never negative.
pub(super) const EXPONENT_BIAS: usize = 2048;

/// Where wgsl/lib/sort_key.wgsl puts NaN. Unless it is `ByBits`, the zeros share a key too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NanPlace {
    ByBits = 0,
    Below = 1,
    Above = 2,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Probe {
    SortKeys(NanPlace),
    /// For floats: every finite value is a multiple of `2^low` below `2^high`, less the bias.
    Exponents,
}

/// As in wgsl/ops/extent.wgsl. Without values, `low` is above `high`.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Extent {
    pub low: u64,
    pub high: u64,
    any_bits: u64,
    all_bits: u64,
    flags: u64,
}

impl Extent {
    const NO_ROWS: Self =
        Self { low: u64::MAX, high: 0, any_bits: 0, all_bits: u64::MAX, flags: 0 };

    /// The exponents of floats that have not been measured: any at all, with infinities.
    pub const ANY_FLOAT: Self = Self {
        low: EXPONENT_BIAS as u64 - 1074,
        high: EXPONENT_BIAS as u64 + 1024,
        any_bits: 0,
        all_bits: 0,
        flags: 2,
    };

    fn combine(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            any_bits: self.any_bits | other.any_bits,
            all_bits: self.all_bits & other.all_bits,
            flags: self.flags | other.flags,
        }
    }

    /// For the sort keys of such `integers`: the least value, extended to 64 bits, and the greatest
    /// distance from it.
    pub fn span(&self, integers: Physical) -> (u64, u64) {
        let flipped = u64::from(integers.kind == Kind::Signed) << (integers.bits - 1);
        (self.low.wrapping_sub(flipped), self.high.saturating_sub(self.low))
    }

    /// The bits in which some two keys differ.
    pub fn varying_bits(&self) -> u64 {
        self.any_bits & !self.all_bits
    }

    pub fn has_null(&self) -> bool {
        self.flags & 1 != 0
    }

    /// Whether some value does not fit the measurement: a string past 7 bytes, a decimal past 64
    /// bits, or for exponents an infinity or NaN.
    pub fn has_wide(&self) -> bool {
        self.flags & 2 != 0
    }

    /// Some float cannot be recovered from its key.
    pub fn has_merged(&self) -> bool {
        self.flags & 4 != 0
    }

    /// Some string has more than 128 bytes.
    pub fn has_long(&self) -> bool {
        self.flags & 8 != 0
    }

    /// Whether each integer is one more than that in the row before, within each segment.
    pub fn is_consecutive(&self) -> bool {
        self.flags & 16 == 0 && !self.has_null()
    }
}

/// The key of the cache: the identities of a column's values and validity, and how they are
/// read.
type Subject = (Identity, Option<Identity>, Kind, Probe);

/// Cached extents. A column that stays on the device is measured once, which saves each later query
/// a pass and a wait.
static KNOWN: LazyLock<Mutex<LruCache<Subject, Extent>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(NonZero::new(4096).unwrap())));

fn subject(&(column, probe): &(&Column, Probe)) -> Option<Subject> {
    let validity = match &column.validity {
        Some(bits) => Some(bits.identity()?),
        None => None,
    };
    Some((column.values.identity()?, validity, column.kind, probe))
}

/// Whether the column's extent can be cached, so that measuring it now saves a later query the
/// work.
pub(super) fn can_remember(column: &Column, probe: Probe) -> bool {
    subject(&(column, probe)).is_some()
}

/// The extent of each column. The columns must not be written afterwards. All that are not cached
/// are measured with one wait for the device.
pub(super) fn measure(columns: &[(&Column, Probe)]) -> Result<Vec<Extent>> {
    // A forked child is refused here, before a lock that its parent may have held.
    gpu::limits()?;
    let recall = |request| KNOWN.lock().get(&subject(request)?).copied();
    let known: Vec<_> = columns.iter().map(recall).collect();
    let unknown = columns.iter().zip(&known).filter(|(_, known)| known.is_none());
    let mut scanned = scan(&Vec::from_iter(unknown.map(|(request, _)| *request)))?.into_iter();
    let mut learn = |request| {
        let extent = scanned.next().expect("each unknown column was scanned");
        subject(request).map(|subject| KNOWN.lock().put(subject, extent));
        extent
    };
    Ok(columns
        .iter()
        .zip(known)
        .map(|(request, known)| known.unwrap_or_else(|| learn(request)))
        .collect())
}

/// `arrays`, of which those of 64-bit integers are stored as narrow as their measured ranges allow.
/// May wait for the device.
pub(super) fn narrowed(mut arrays: Vec<Array>) -> Result<Vec<Array>> {
    let columns = arrays.iter().map(Array::stored_column).collect::<Result<Vec<_>>>()?;
    let is_wide = |&at: &usize| {
        columns[at].physical() == Physical::I64
            && arrays[at].bounds().is_none()
            && arrays[at].dictionary().is_none()
    };
    let wide = Vec::from_iter((0..arrays.len()).filter(is_wide));
    let probes = wide.iter().map(|&at| (&columns[at], Probe::SortKeys(NanPlace::ByBits)));
    for (&at, extent) in wide.iter().zip(measure(&Vec::from_iter(probes))?) {
        let (least, distance) = extent.span(Physical::I64);
        let min = i128::from(least as i64);
        let bounds = Some(Bounds { min, max: min + i128::from(distance) });
        let values = Formula::column(columns[at].clone()).bounded(bounds).narrowed();
        arrays[at] = arrays[at].with_rows(values.evaluate()?).with_bounds(bounds);
    }
    Ok(arrays)
}

fn scan(columns: &[(&Column, Probe)]) -> Result<Vec<Extent>> {
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let workgroups = |rows: Range<usize>| rows.len().div_ceil(1024).min(WORKGROUPS);
    let count = |(column, _): &(&Column, Probe)| column.values.spans().map(workgroups).sum();
    let counts: Vec<usize> = columns.iter().map(count).collect();
    let total: usize = counts.iter().sum();
    let (partials, mut written) = (Buffer::new(total * size_of::<Extent>())?, 0);
    for &(column, probe) in columns {
        let pass = kernel(column.physical(), column.nullable(), probe);
        let pass = pass.with(|kernel| kernel.bind("out", &partials)).input("source", column);
        for (launch, rows) in pass.launches(0..column.len())? {
            launch.param("out_index", written).run(workgroups(rows.clone()))?;
            written += workgroups(rows);
        }
    }
    let mut partials = gpu::read::<Extent>(&partials, total)?.into_iter();
    let whole = |count| partials.by_ref().take(count).fold(Extent::NO_ROWS, Extent::combine);
    Ok(counts.into_iter().map(whole).collect())
}

fn kernel(source: Physical, nullable: bool, probe: Probe) -> Pass {
    let kernel = Dispatch::new("ops/extent").define("exponents", probe == Probe::Exponents);
    let kernel = match probe {
        Probe::SortKeys(nan) => kernel.param("nan_place", nan as usize),
        Probe::Exponents => kernel.param("exponent_bias", EXPONENT_BIAS),
    };
    Pass::new(kernel).form("source", Form::of(source).nullable(nullable))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for (source, nullable) in iproduct!(Physical::all(), [false, true]) {
        let often = if nullable { Frequency::Common } else { Frequency::Always };
        let often = often.only_if(source.bits >= 32);
        set.add(often, kernel(source, nullable, Probe::SortKeys(NanPlace::ByBits)).declared());
        if source.kind == Kind::Float {
            set.add(often, kernel(source, nullable, Probe::Exponents).declared());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::CompareOp;

    #[test]
    fn a_column_is_measured_once_for_each_way_of_reading_it() -> Result<()> {
        let _alone = gpu::TEST_TURN.lock();
        gpu::batch(|| {
            let (rows, probe) = (Column::row_numbers(100)?, Probe::SortKeys(NanPlace::ByBits));
            let valid_where = |op| -> Result<Column> {
                let valid = Formula::compare_literal(rows.clone(), op, 50).evaluate()?.values;
                Ok(Column { validity: Some(valid), ..rows.clone() })
            };
            let (early, late) = (valid_where(CompareOp::Lt)?, valid_where(CompareOp::Gt)?);
            let (part, signed) =
                (rows.slice(10..20)?, Column { kind: Kind::Signed, ..rows.clone() });
            let ranges = |columns: &[&Column]| -> Result<Vec<_>> {
                let extents =
                    measure(&Vec::from_iter(columns.iter().map(|&column| (column, probe))))?;
                Ok(extents.iter().map(|extent| (extent.low, extent.high)).collect())
            };
            assert_eq!(ranges(&[&rows, &early])?, [(0, 99), (0, 49)]);
            let all = [&late, &early, &part, &rows];
            assert_eq!(ranges(&all)?, [(51, 99), (0, 49), (10, 19), (0, 99)]);
            assert_ne!(ranges(&[&signed])?, [(0, 99)]);

            let before = gpu::stats().dispatches;
            let again = [&rows.slice(0..100)?, &late, &rows.slice(5..50)?.slice(5..15)?];
            assert_eq!(ranges(&again)?, [(0, 99), (51, 99), (10, 19)]);
            assert_eq!(gpu::stats().dispatches, before);
            let others = [&rows.slice(10..21)?, &rows.slice(11..21)?, &part.slice(1..10)?];
            assert_eq!(ranges(&others)?, [(10, 20), (11, 20), (11, 19)]);
            assert_eq!(ranges(&[&Column::zeros(Physical::INDEX, 100)?])?, [(0, 0)]);
            Ok(())
        })
    }
}
