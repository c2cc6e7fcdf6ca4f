//! Chooses the accumulators behind each aggregate, and runs them in one pass over the rows.

use super::strategy::Strategy;
use super::table::{Accumulator, Keyed, Record};
use super::{Agg, TRIAL};
use crate::column::{
    Column, Kind, Pass, Physical, position_or_push, power_of_ten, segment_rows, spans,
};
use crate::error::{Error, Result};
use crate::expr::types::MAX_DIGITS;
use crate::formula::{DynamicType, Formula, evaluate_all};
use crate::gpu::{self, ClosedSet, Dispatch, ErrorWord, Frequency, overrides};
use crate::ops::extent::{EXPONENT_BIAS, Extent, Probe, measure};
use crate::ops::keys::bits_for;

/// The most aggregates in one pass. Each may bind a column and its validity, and Metal allows 29
/// buffers.
pub(super) const PASS_AGGREGATES: usize = 10;
/// The table may take this many bytes for each input row, or `MIN_TABLE_BYTES` if that is more.
/// Groups that do not fit are aggregated in further passes.
const TABLE_BYTES_PER_ROW: usize = 16;
const MIN_TABLE_BYTES: usize = 16 << 20;
/// A sum that spans every exponent takes about 70 words, and this many fit workgroup memory twice.
const MAX_FULL_RANGE_SUMS: usize = 28;

/// One aggregate of fixed-width values. `First` and `Last` give row numbers. Without values they
/// tell which groups have rows, and so give null for the others even if the groups are not `sparse`.
pub(super) struct Request {
    pub agg: Agg,
    pub values: Option<Formula>,
    /// The scale, if the values are decimals.
    pub scale: Option<i8>,
}

impl Request {
    fn float_sum(&self) -> Option<&Formula> {
        let sums = matches!(self.agg, Agg::Sum | Agg::Mean);
        self.values.as_ref().filter(|values| sums && values.physical().kind == Kind::Float)
    }
}

/// For each float sum, its operand and the range of exponents that its accumulator must span. A
/// stored column's range is measured. A formula is computed and then measured, unless there are so
/// few accumulators that each can span every exponent.
fn float_sums(groups: &Keyed, requests: &[Request]) -> Result<Vec<(Formula, Extent)>> {
    let mut distinct = Vec::new();
    let sums = requests.iter().filter_map(Request::float_sum);
    let indices: Vec<_> =
        sums.map(|values| position_or_push(&mut distinct, values.clone())).collect();
    if groups.count * distinct.len() > MAX_FULL_RANGE_SUMS {
        distinct = evaluate_all(&distinct, groups.rows)?.into_iter().map(Formula::column).collect();
    }
    let columns: Vec<_> = distinct
        .iter()
        .filter_map(|values| Some((values.as_column()?, Probe::Exponents)))
        .collect();
    let mut measured = measure(&columns)?.into_iter();
    let extent = |values: &Formula| {
        values.as_column().and_then(|_| measured.next()).unwrap_or(Extent::ANY_FLOAT)
    };
    let extents: Vec<_> = distinct.iter().map(extent).collect();
    Ok(indices.into_iter().map(|index| (distinct[index].clone(), extents[index])).collect())
}

/// One column for each request, with a row for each group.
pub(super) fn run(groups: &Keyed, requests: &[Request]) -> Result<Vec<Column>> {
    let mut float_sums = float_sums(groups, requests)?.into_iter();
    let mut results = Vec::new();
    for requests in requests.chunks(PASS_AGGREGATES) {
        let mut record = Record::new(groups)?;
        let mut outputs = Vec::new();
        for request in requests {
            let (values, exponents) = request.float_sum().and_then(|_| float_sums.next()).unzip();
            let request = Request { values: values.or(request.values.clone()), ..*request };
            outputs.push(plan(&mut record, groups, &request, exponents)?);
        }
        let loader = record.loader(groups)?;
        let strategy = Strategy::new(&record, groups, || overrides::route(&TRIAL, groups.rows))?;
        let budget = (TABLE_BYTES_PER_ROW * groups.rows)
            .max(gpu::affordable_bytes(MIN_TABLE_BYTES, 8)?)
            .min(gpu::limits()?.binding_bytes);
        let max_groups = (budget / (4 * record.stride()) / 32).max(1) * 32;
        let widest = outputs.iter().map(|(_, out)| out.values.bits()).max().unwrap_or(0);
        for span in spans(0..groups.count, segment_rows(widest)?) {
            // Windows of equal size need smaller tables, and the last one needs no buffer of a
            // different size.
            let passes = span.len().div_ceil(max_groups);
            let window_groups = span.len().div_ceil(passes).next_multiple_of(32);
            for first in span.clone().step_by(window_groups) {
                let window = first..span.end.min(first + window_groups);
                let table = record.accumulate(groups, &loader, &strategy, &window)?;
                for (finish, out) in &outputs {
                    let finish =
                        finish.clone().bind("table", &table).param("stride", record.stride());
                    Pass::new(finish).write(out, window.clone())?;
                }
            }
        }
        results.extend(outputs.into_iter().map(|(_, out)| out));
    }
    Ok(results)
}

/// Adds what `request` needs to `record`. Returns its launch of wgsl/ops/aggregate/finish.wgsl and
/// the column for that to fill.
fn plan(
    record: &mut Record,
    groups: &Keyed,
    request: &Request,
    exponents: Option<Extent>,
) -> Result<(Dispatch, Column)> {
    let Request { agg, values, scale } = request;
    let reads_values = matches!(agg, Agg::Sum | Agg::Mean | Agg::Min | Agg::Max);
    let has_nulls = values.as_ref().is_some_and(Formula::nullable);
    // A formula is evaluated even if it is only counted, because a row of it may fail.
    let loaded = |values: &&Formula| reads_values || has_nulls || values.as_column().is_none();
    let input = values.as_ref().filter(loaded).map(|values| record.input(values));
    let source =
        values.as_ref().filter(|_| reads_values).map_or(Physical::INDEX, Formula::physical);
    let count =
        Accumulator { op: "count", input: input.filter(|_| has_nulls), words: 1, option: 0 };
    let least = if matches!(agg, Agg::Min | Agg::First) { u32::MAX } else { 0 };
    let may_lack_values = has_nulls || groups.sparse;

    let (op, accumulator, physical, nullable) = match agg {
        Agg::Count | Agg::CountAll => ("count", count, Physical::I64, false),
        Agg::First | Agg::Last => (
            "row",
            Accumulator { op: "row", option: least, ..count },
            Physical::INDEX,
            may_lack_values || values.is_none(),
        ),
        Agg::Min | Agg::Max => {
            let extreme = Accumulator {
                op: "extreme",
                input,
                words: source.bits.div_ceil(32),
                option: least,
            };
            ("extreme", extreme, source, may_lack_values || source.kind == Kind::Float)
        }
        Agg::Sum | Agg::Mean => {
            let wraps = *agg == Agg::Sum && scale.is_none();
            let (words, option) = sum_limbs(source, wraps, exponents, groups.rows);
            let sum = Accumulator { op: "sum", input, words, option };
            match (agg, scale) {
                (Agg::Mean, _) => ("mean", sum, Physical::F64, may_lack_values),
                (_, Some(_)) => ("sum", sum, Physical::I128, may_lack_values),
                _ if source.kind == Kind::Bool => ("sum", sum, Physical::U64, may_lack_values),
                _ if source.kind == Kind::Float => {
                    ("float_sum", sum, Physical::F64, may_lack_values)
                }
                _ => ("sum", sum, Physical { bits: 64, ..source }, may_lack_values),
            }
        }
        _ => return Err(Error::Unsupported(format!("an accumulator for {}", agg.name()))),
    };
    // An accumulated row number or float key is never zero, so no count is needed to tell whether
    // the group had a value.
    let self_evident = op == "row" || op == "extreme" && source.kind == Kind::Float;
    let counted = op == "mean" || nullable && !self_evident;
    let infinities = Accumulator { op: "infinities", input, words: 2, option: 0 };
    let has_infinities = exponents.is_some_and(|extent| extent.has_wide());

    let at = record.add(accumulator);
    let mut finish = finisher(op, source)
        .param("at", at)
        .param("words", accumulator.words)
        .bits("option", accumulator.option.into())
        .param("valid_at", if counted { record.add(count) } else { at + accumulator.words - 1 })
        .bits("source_type", DynamicType::code(source).into())
        .param("is_signed", (!matches!(source.kind, Kind::Unsigned | Kind::Bool)).into())
        .param(
            "infinities_at",
            if has_infinities { record.add(infinities) } else { u32::MAX as usize },
        )
        .bits("divisor", power_of_ten(scale.unwrap_or(0)).to_bits().into());
    if op == "sum" && scale.is_some() {
        finish = within_digits(finish)?;
    }
    Ok((finish, Column::new(physical, groups.count, nullable)?))
}

/// The variant of wgsl/ops/aggregate/finish.wgsl for an aggregate of `source`.
fn finisher(op: &'static str, source: Physical) -> Dispatch {
    let kernel = Dispatch::new("ops/aggregate/finish").define("op", op);
    match op {
        "extreme" => kernel.define("source", DynamicType::of(source).define("source")),
        _ => kernel,
    }
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    let mut declare = |frequency, op, source, bits, nullable: &[bool]| {
        for &nullable in nullable {
            set.add(frequency, Pass::new(finisher(op, source)).declared_writing(bits, nullable));
        }
    };
    declare(Frequency::Always, "count", Physical::INDEX, 64, &[false]);
    for (op, bits) in [("row", 32), ("sum", 64), ("sum", 128), ("float_sum", 64), ("mean", 64)] {
        declare(Frequency::Always, op, Physical::INDEX, bits, &[false, true]);
    }
    for bits in [1, 8, 16, 32, 64, 128] {
        let frequency = if bits >= 32 { Frequency::Common } else { Frequency::Rare };
        declare(frequency, "extreme", Physical { bits, ..Physical::INDEX }, bits, &[false, true]);
        if (16..=64).contains(&bits) {
            declare(frequency, "extreme", Physical::F64, bits, &[true]);
        }
    }
}

/// The limbs that hold a sum of `rows` values, exactly unless it `wraps`, and the exponent of bit 0.
fn sum_limbs(
    source: Physical,
    wraps: bool,
    exponents: Option<Extent>,
    rows: usize,
) -> (usize, u32) {
    match exponents {
        Some(extent) => {
            let low = extent.low.min(extent.high) as usize;
            let bits = extent.high as usize - low + bits_for(rows as u64) + 1;
            (bits.div_ceil(32), low.wrapping_sub(EXPONENT_BIAS) as u32)
        }
        None if wraps => (2, 0),
        None => (source.bits.div_ceil(32) + 1, 0),
    }
}

/// Sets the `limit` of a kernel that sums decimals, and the `error` that it raises when a sum
/// reaches it.
pub(in crate::ops) fn within_digits(kernel: Dispatch) -> Result<Dispatch> {
    let overflow = |_| Error::InvalidInput(format!("a decimal sum overflows {MAX_DIGITS} digits"));
    Ok(kernel
        .raises("error", ErrorWord::new(overflow)?)
        .bits("limit", 10u128.pow(MAX_DIGITS.into())))
}
