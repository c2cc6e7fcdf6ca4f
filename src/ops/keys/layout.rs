//! Key normalization: packs key columns into one bit string for each row.

use std::ops::Range;

use itertools::iproduct;

use super::{Plane, bits_for, over_planes, strings};
use crate::column::{Column, Form, Kind, Pass, Physical, gather, spans};
use crate::error::Result;
use crate::gpu::{ClosedSet, Dispatch, Frequency};
use crate::ops::extent::{Extent, NanPlace, Probe, measure};
use crate::ops::sort::{FloatOrder, SortOptions};

/// Where each key lies in the packed key. A key takes only the bits over which its values vary,
/// plus one if it has nulls, so narrow keys share a plane and constant digits are never sorted.
#[derive(Clone)]
pub(in crate::ops) struct Layout {
    rows: usize,
    columns: Vec<Column>,
    /// Least significant first.
    fields: Vec<Field>,
    /// Set if there is a single key that can be recovered from the planes. It holds the key's low
    /// bits, which are the same in all rows and so are not packed.
    constant_bits: Option<u64>,
    /// Whether the packed key preserves order. If not, it only tells which rows are equal.
    pub(super) is_ordered: bool,
}

/// A number from 0 to `most`, as wgsl/ops/keys/pack.wgsl computes it.
#[derive(Clone, Copy)]
struct Field {
    column: usize,
    /// `"key"`, `"null"`, or the `"low"` or `"high"` half of a decimal.
    part: &'static str,
    nan: NanPlace,
    shift: u32,
    least: u64,
    most: u64,
    descending: bool,
}

impl Layout {
    /// Measures equally long keys, at least one, most significant first. Waits for the device.
    pub fn new(keys: &[(Column, SortOptions)]) -> Result<Self> {
        Self::measured(keys, true)
    }

    /// As [`new`](Self::new), for a caller that only asks which rows are equal.
    pub fn in_any_order(keys: impl IntoIterator<Item = Column>) -> Result<Self> {
        let keys: Vec<_> = keys.into_iter().map(|key| (key, SortOptions::default())).collect();
        Self::measured(&keys, false)
    }

    fn measured(keys: &[(Column, SortOptions)], is_ordered: bool) -> Result<Self> {
        let probes: Vec<_> = keys
            .iter()
            .map(|(column, options)| (column, Probe::SortKeys(nan_place(options))))
            .collect();
        let extents = measure(&probes)?;
        let mut layout = Self {
            rows: keys[0].0.len(),
            columns: Vec::new(),
            fields: Vec::new(),
            constant_bits: None,
            is_ordered,
        };
        for ((column, options), extent) in keys.iter().zip(&extents).rev() {
            layout.push(column, options, extent)?;
        }
        if let ([(column, _)], [extent], [field]) = (keys, &extents[..], &layout.fields[..])
            && column.values.bits() <= 64
            && !(extent.has_null() || extent.has_merged())
        {
            layout.constant_bits = Some(extent.low - (field.least << field.shift));
        }
        Ok(layout)
    }

    fn push(&mut self, column: &Column, options: &SortOptions, extent: &Extent) -> Result<()> {
        let whole = Field {
            column: self.columns.len(),
            part: "key",
            nan: nan_place(options),
            shift: 0,
            least: 0,
            most: u64::MAX,
            descending: options.descending,
        };
        let mut column = column.clone();
        if extent.has_wide() && column.kind == Kind::String {
            let (ids, limit) = match (self.is_ordered, extent.has_long()) {
                (true, false) => strings::short_ranks(&column)?,
                (true, true) => strings::in_sorted_order(&column)?.numbers()?,
                (false, _) => strings::in_any_order(&column)?.numbers()?,
            };
            self.fields.push(Field { most: limit as u64 - 1, ..whole });
            column = Column { validity: column.validity, ..ids };
        } else if extent.has_wide() {
            self.fields.extend(["low", "high"].map(|part| Field { part, ..whole }));
        } else if extent.low < extent.high {
            let shift = extent.varying_bits().trailing_zeros();
            let least = extent.low >> shift;
            self.fields.push(Field { shift, least, most: (extent.high >> shift) - least, ..whole });
        }
        if extent.has_null() {
            self.fields.push(Field {
                part: "null",
                most: 1,
                descending: options.nulls_first,
                ..whole
            });
        }
        self.columns.push(column.without_heap());
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether it has the bytes of short strings, which leave most packed keys unused.
    pub fn packs_strings(&self) -> bool {
        self.columns.iter().any(|column| column.kind == Kind::String)
    }

    /// The width of the packed key; 0 if all rows tie.
    pub fn bits(&self) -> usize {
        self.fields.iter().map(|field| bits_for(field.most)).sum()
    }

    /// The same packing over the given rows.
    pub fn gathered(&self, rows: &Column) -> Result<Self> {
        let columns =
            self.columns.iter().map(|column| gather(column, rows)).collect::<Result<_>>()?;
        Ok(Self { rows: rows.len(), columns, ..self.clone() })
    }

    /// The whole key. Each plane is computed when it is asked for.
    pub fn planes(&self) -> impl Iterator<Item = Result<Plane>> {
        self.planes_below(self.bits())
    }

    /// The key's lowest `bits`, which are all of it if no row has a higher one set.
    pub fn planes_below(&self, bits: usize) -> impl Iterator<Item = Result<Plane>> {
        spans(0..bits, 32).map(|bits| self.plane(bits))
    }

    /// For a key of at most 32 bits, numbers of as many bits that order and tie as it does.
    pub fn codes(&self) -> Result<Column> {
        match (self.bits(), &self.fields[..]) {
            (0, _) => Column::zeros(Physical::INDEX, self.rows),
            (_, [field]) if field.is_no_narrower_than(&self.columns[field.column]) => {
                Ok(self.columns[field.column].without_validity().opaque())
            }
            (bits, _) => Ok(self.plane(0..bits)?.column),
        }
    }

    /// From 1 to 32 `bits` of the key.
    pub fn plane(&self, bits: Range<usize>) -> Result<Plane> {
        let out = Column::new(Physical::INDEX, self.rows, false)?;
        let mut start = 0;
        for field in &self.fields {
            let field_bits = start..start + bits_for(field.most);
            start = field_bits.end;
            if field_bits.start.max(bits.start) >= field_bits.end.min(bits.end) {
                continue;
            }
            let column = &self.columns[field.column];
            let source = column.valid_rows().filter(|_| field.part == "null");
            let source = source.as_ref().unwrap_or(column);
            let place = |kernel| {
                field
                    .describe(kernel)
                    .param("nan_place", field.nan as usize)
                    .param("right", bits.start.saturating_sub(field_bits.start))
                    .param("left", field_bits.start.saturating_sub(bits.start))
                    .param("mask", (1 << bits.len()) - 1)
            };
            let resume = field_bits.start > bits.start;
            pack_kernel(field.part, source.physical(), source.nullable(), resume)
                .with(place)
                .input("source", source)
                .write(&out, 0..self.rows)?;
        }
        Ok(Plane { column: out, bits: bits.len() })
    }

    /// Whether [`unpack`](Self::unpack) can recover the values.
    pub fn is_reversible(&self) -> bool {
        self.constant_bits.is_some()
    }

    /// The values whose packed keys are `planes`, in any order.
    pub fn unpack(&self, planes: &[Column]) -> Result<Column> {
        let physical = self.columns[0].physical();
        let sign_bit = u128::from(physical.kind == Kind::Signed) << (physical.bits - 1);
        let describe = |kernel| {
            self.fields[0]
                .describe(kernel)
                .bits("sign_bit", sign_bit)
                .bits("constant_bits", self.constant_bits.unwrap_or_default().into())
        };
        let pass = unpack_kernel(physical, planes.len()).with(describe);
        pass.list(planes)?.collect(physical, self.rows, false)
    }
}

impl Field {
    /// Whether `column`, which has no nulls, holds 32-bit integers that can be used in place of
    /// this field without packing, as group ids can.
    fn is_no_narrower_than(&self, column: &Column) -> bool {
        let zero = match (column.kind, column.values.bits()) {
            (Kind::Unsigned, 32) => 0,
            (Kind::Signed, 32) => 1 << 31,
            _ => return false,
        };
        let fits = |least: u64| bits_for(least + self.most) == bits_for(self.most);
        (self.part, self.shift, self.descending) == ("key", 0, false)
            && self.least.checked_sub(zero).is_some_and(fits)
    }

    fn describe(&self, kernel: Dispatch) -> Dispatch {
        kernel
            .bits("shift", self.shift.into())
            .bits("least", self.least.into())
            .bits("most", self.most.into())
            .bits("descending", self.descending.into())
    }
}

fn nan_place(options: &SortOptions) -> NanPlace {
    match options.float_order {
        FloatOrder::Total => NanPlace::ByBits,
        // NaN lies next to the nulls, whichever the direction.
        FloatOrder::Ieee if options.descending != options.nulls_first => NanPlace::Below,
        FloatOrder::Ieee | FloatOrder::NanLargest => NanPlace::Above,
    }
}

/// The source of a `"null"` field is the key's validity bitmap.
fn pack_kernel(part: &'static str, source: Physical, nullable: bool, resume: bool) -> Pass {
    Pass::new(Dispatch::new("ops/keys/pack").define("part", part).define("resume", resume))
        .form("source", Form::of(source).nullable(nullable))
}

fn unpack_kernel(target: Physical, planes: usize) -> Pass {
    let kernel =
        Dispatch::new("ops/keys/unpack").define("target", target.signless().define("target"));
    over_planes(Pass::new(kernel), planes)
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    let keys = Physical::all().map(|source| ("key", source));
    let fields = keys.chain([("low", Physical::I128), ("high", Physical::I128)]);
    for ((part, source), nullable, resume) in iproduct!(fields, [false, true], [false, true]) {
        let kernel = pack_kernel(part, source, nullable, resume).declared_writing(32, false);
        let often =
            if nullable || !source.is_integer() { Frequency::Common } else { Frequency::Always };
        set.add(often.only_if(part == "key" && source.bits >= 32), kernel);
    }
    for resume in [false, true] {
        let kernel = pack_kernel("null", Physical::BOOL, false, resume);
        set.add(Frequency::Common, kernel.declared_writing(32, false));
    }
    for target in Physical::all().filter(|target| target.bits <= 64) {
        for planes in 1..=target.bits.div_ceil(32) {
            set.add(
                Frequency::Rare,
                unpack_kernel(target, planes).declared_writing(target.bits, false),
            );
        }
    }
}
