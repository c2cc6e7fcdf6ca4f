//! Segmented prefix scans (running sums, products and extremes) by reduce-then-scan, so that no
//! workgroup waits on another.
//!
//! Blocks of rows are folded into states, and those are scanned in the same way. Every segment is a
//! whole number of blocks, so the order of the operations depends only on the number of rows.

use std::ops::Range;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};
use itertools::iproduct;

use super::aggregate::within_digits;
use crate::column::{
    Array, Column, Form, Kind, Pass, Physical, decimal_scale, segment_rows, spans,
};
use crate::error::{Error, Result};
use crate::expr::types::check_number;
use crate::gpu::{ClosedSet, Dispatch, Frequency, batch};

/// The rows of one thread in wgsl/lib/running.wgsl, and of one workgroup.
const BLOCK: usize = 32;
const TILE: usize = 256 * BLOCK;
const STATE: Physical = Physical { kind: Kind::Unsigned, bits: 128 };

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Running {
    /// Into a decimal, it is an error to pass 38 digits.
    Sum,
    /// Into 64 bits.
    Product,
    Min,
    Max,
}

/// The `result` after each row of `values`, which skips nulls and has none. A row where the Boolean
/// `heads` is true starts afresh.
pub(super) fn running(
    op: Running,
    values: &Column,
    heads: Option<&Column>,
    result: Physical,
) -> Result<Column> {
    Level { op, name: op.name(values.kind), items: values, heads, result }.scan()
}

impl Running {
    /// The `op` of wgsl/lib/running.wgsl for values of this kind.
    fn name(self, kind: Kind) -> &'static str {
        match (self, kind) {
            (Self::Sum, Kind::Float) => "float_sum",
            (Self::Sum, _) => "sum",
            (Self::Product, Kind::Float) => "float_product",
            (Self::Product, _) => "product",
            (Self::Min | Self::Max, _) => "extreme",
        }
    }
}

/// The rows of a scan, or the states of the blocks of the level below.
struct Level<'a> {
    op: Running,
    name: &'static str,
    items: &'a Column,
    heads: Option<&'a Column>,
    result: Physical,
}

impl Level<'_> {
    fn scan(&self) -> Result<Column> {
        let out = Column::new(self.result, self.items.len(), false)?;
        let mut kernel =
            self.with_inputs(scan_kernel(self.name, self.items.physical(), self.result))?;
        if is_checked(self.name, self.result) {
            kernel = kernel.try_with(within_digits)?;
        }
        let carried = self.carried()?;
        for rows in self.spans()? {
            let launch = kernel
                .clone()
                .window("carried", &carried, blocks_of(&rows))
                .launch(rows.clone())?;
            bind_output(launch, "out", &out, &rows).run(rows.len().div_ceil(TILE))?;
        }
        Ok(out)
    }

    /// The state before each block.
    fn carried(&self) -> Result<Column> {
        let blocks = self.items.len().div_ceil(BLOCK);
        if blocks <= 1 {
            return Column::zeros(STATE, blocks);
        }
        let totals = Column::new(STATE, blocks, false)?;
        let heads = Column::new(Physical::INDEX, self.heads.map_or(0, |_| blocks), false)?;
        let kernel = self.with_inputs(reduce_kernel(self.name, self.items.physical()))?;
        for rows in self.spans()? {
            let blocks = blocks_of(&rows);
            let launch = bind_output(kernel.launch(rows.clone())?, "totals", &totals, &blocks);
            bind_output(launch, "total_heads", &heads, &self.heads.map_or(0..0, |_| blocks))
                .run(rows.len().div_ceil(TILE))?;
        }
        Level { items: &totals, heads: self.heads.and(Some(&heads)), result: STATE, ..*self }.scan()
    }

    fn spans(&self) -> Result<impl Iterator<Item = Range<usize>>> {
        Ok(spans(0..self.items.len(), segment_rows(self.result.bits)?))
    }

    fn with_inputs(&self, kernel: Pass) -> Result<Pass> {
        let ones = u64::MAX >> (64 - self.items.values.bits().min(64));
        let flip = if self.op == Running::Min { ones.into() } else { 0 };
        let pass = kernel
            .with(|kernel| {
                kernel.bits("flip", flip).param("has_heads", self.heads.is_some().into())
            })
            .input("items", self.items);
        Ok(match self.heads {
            Some(heads) => pass.input("heads", heads),
            None => pass.window("heads", &Column::new(Physical::INDEX, 0, false)?, 0..0),
        })
    }
}

fn is_checked(op: &str, result: Physical) -> bool {
    op == "sum" && result.kind == Kind::Decimal
}

/// A thread's rows are adjacent, so these kernels wait for their loads, and parameters for the
/// width of integers, for nulls and for heads cost little.
fn kernel(name: &'static str, op: &'static str, items: Physical) -> Pass {
    let form = match items.kind {
        _ if items == STATE => Form::exactly(STATE),
        Kind::Bool | Kind::Signed | Kind::Unsigned => Form::ANY_INTEGER.nullable(true),
        Kind::Float | Kind::Decimal | Kind::String => Form::exactly(items).nullable(true),
    };
    Pass::new(Dispatch::new(name).define("op", op).define("of_states", items == STATE))
        .form("items", form)
        .form("heads", Form::ANY_INTEGER)
}

fn reduce_kernel(op: &'static str, items: Physical) -> Pass {
    kernel("ops/cumulative/reduce", op, items)
}

fn scan_kernel(op: &'static str, items: Physical, result: Physical) -> Pass {
    let checked = is_checked(op, result);
    kernel("ops/cumulative/scan", op, items)
        .with(|kernel| {
            kernel.define("checked", checked).define("result", result.signless().define("result"))
        })
        .form("carried", Form::exactly(STATE))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    let values = Physical::all().filter(|items| items.kind != Kind::String);
    for (items, op) in iproduct!(values, [Running::Sum, Running::Product, Running::Max]) {
        let results = match (op, items.kind) {
            (Running::Product, Kind::Decimal) => continue,
            (Running::Product, Kind::Float) => vec![Physical::F64],
            (Running::Product, _) => vec![Physical::U64],
            // Decimals of up to 64 bits are stored as integers.
            (Running::Sum, Kind::Signed) => vec![items, Physical::I128],
            _ => vec![items],
        };
        let (name, is_usual) = (op.name(items.kind), op != Running::Product && items.bits >= 32);
        let scans = results.into_iter().map(|result| scan_kernel(name, items, result));
        let others = [
            reduce_kernel(name, items),
            reduce_kernel(name, STATE),
            scan_kernel(name, STATE, STATE),
        ];
        scans
            .chain(others)
            .for_each(|kernel| set.add(Frequency::Common.only_if(is_usual), kernel.declared()));
    }
}

fn blocks_of(rows: &Range<usize>) -> Range<usize> {
    rows.start / BLOCK..rows.end.div_ceil(BLOCK)
}

fn bind_output(
    kernel: Dispatch,
    name: &'static str,
    out: &Column,
    rows: &Range<usize>,
) -> Dispatch {
    let window = out.values.window(rows);
    kernel.bind(name, &window.buffer).param(format!("{name}_offset"), window.offset)
}

impl Array {
    /// The sum of the values up to each row. A null row stays null, and the sum continues past it.
    ///
    /// Integers and durations keep their type and wrap. Floats keep theirs: each row is the exact
    /// sum, to within 2^-100 of the sum of the magnitudes, rounded once, and is the same on every
    /// run and adapter. Decimals give `Decimal128(38, scale)`, with an error beyond that.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::{AsArray, Int32Array}};
    ///
    /// let column = Array::from_arrow(&Int32Array::from(vec![Some(2), None, Some(5)]))?;
    /// let sums = column.cumulative_sum()?.to_arrow()?;
    /// assert_eq!(sums.as_primitive(), &Int32Array::from(vec![Some(2), None, Some(7)]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn cumulative_sum(&self) -> Result<Array> {
        let input_type = self.value_type();
        let data_type = match (input_type, decimal_scale(input_type)) {
            (_, Some(scale)) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, scale),
            (DataType::Null | DataType::Duration(_), _) => input_type.clone(),
            _ => check_number("cumulative_sum", input_type).map(|()| input_type.clone())?,
        };
        self.cumulative(Running::Sum, &data_type)
    }

    /// The least value up to each row, of any fixed-width type. A null row stays null. NaN is
    /// ignored, unless there has been no other value yet; `-0.0` is less than `0.0`.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::{AsArray, Float32Array}};
    ///
    /// let column = Array::from_arrow(&Float32Array::from(vec![3.0, f32::NAN, 1.0, 2.0]))?;
    /// let lows = column.cumulative_min()?.to_arrow()?;
    /// assert_eq!(lows.as_primitive(), &Float32Array::from(vec![3.0, 3.0, 1.0, 1.0]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn cumulative_min(&self) -> Result<Array> {
        self.cumulative(Running::Min, self.value_type())
    }

    /// As [`cumulative_min`](Self::cumulative_min), for the greatest value.
    pub fn cumulative_max(&self) -> Result<Array> {
        self.cumulative(Running::Max, self.value_type())
    }

    fn cumulative(&self, op: Running, data_type: &DataType) -> Result<Array> {
        let physical = Physical::of(data_type)?;
        if physical.kind == Kind::String {
            return Err(Error::Unsupported(format!("a running extreme of type {data_type}")));
        }
        batch(|| {
            let values = self.decode()?.column()?;
            let column = running(op, &values, None, physical)?;
            Ok(Array::new(data_type.clone(), Column { validity: values.validity, ..column }))
        })
    }
}
