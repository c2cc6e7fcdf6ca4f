//! Runs a kernel over columns, one span of rows at a time.

use std::ops::{Range, RangeInclusive};

use super::{Column, Form, Physical, Vector, segment_rows, spans};
use crate::error::{Error, Result};
use crate::gpu::{Define, Dispatch, Tiling, defines};

/// The rows of a thread in wgsl/lib/map.wgsl and wgsl/formula/evaluate.wgsl.
const MAP_STEPS: RangeInclusive<usize> = 4..=32;
/// The rows of a thread in wgsl/lib/each_row.wgsl.
pub(crate) const EACH_ROW_STEPS: RangeInclusive<usize> = 1..=16;

/// A kernel built on wgsl/lib/rows.wgsl, with the columns that it reads.
#[derive(Clone)]
#[must_use]
pub(crate) struct Pass {
    dispatch: Dispatch,
    /// The inputs whose form is fixed. The kernel is fitted to the columns of any others.
    forms: Vec<(&'static str, Form)>,
    inputs: Vec<Input>,
    /// How many of the inputs are in the template's `columns` list.
    listed: usize,
    /// The maximum rows per launch. Segment boundaries may limit a launch further.
    max_rows: usize,
}

#[derive(Clone)]
struct Input {
    name: &'static str,
    column: Column,
    /// The rows that every launch binds, or `None` if each launch binds the rows of its span.
    fixed: Option<Range<usize>>,
}

impl Pass {
    /// The names of the inputs that [`list`](Self::list) adds, in order.
    pub const LISTED: [&str; 16] = [
        "c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8", "c9", "c10", "c11", "c12", "c13",
        "c14", "c15",
    ];

    pub fn new(dispatch: Dispatch) -> Self {
        Self { dispatch, forms: Vec::new(), inputs: Vec::new(), listed: 0, max_rows: 1 << 32 }
    }

    /// Fixes the form of an input, whatever column it is then given.
    pub fn form(mut self, name: &'static str, form: Form) -> Self {
        self.forms.push((name, form));
        self
    }

    /// Fixes the form of each of these inputs.
    pub fn forms(self, names: &[&'static str], form: Form) -> Self {
        names.iter().fold(self, |pass, name| pass.form(name, form))
    }

    /// Sets what every launch shares.
    pub fn with(self, change: impl FnOnce(Dispatch) -> Dispatch) -> Self {
        Self { dispatch: change(self.dispatch), ..self }
    }

    /// As [`with`](Self::with), for a change that can fail.
    pub fn try_with(self, change: impl FnOnce(Dispatch) -> Result<Dispatch>) -> Result<Self> {
        Ok(Self { dispatch: change(self.dispatch)?, ..self })
    }

    /// The variant that it launches if every input has a form, for the closed set.
    pub fn declared(self) -> Dispatch {
        define_inputs(self.dispatch, &self.forms)
    }

    /// As [`declared`](Self::declared), for [`write`](Self::write) into such a column.
    pub fn declared_writing(self, bits: usize, nullable: bool) -> Dispatch {
        self.declared().define("out", output_shape(bits, nullable))
    }

    /// Cuts launches at multiples of `rows`, a power of two from 64 up.
    pub fn at_most(self, rows: usize) -> Self {
        Self { max_rows: rows, ..self }
    }

    /// Adds an input whose rows are those of the span.
    pub fn input(mut self, name: &'static str, column: &Column) -> Self {
        self.inputs.push(Input { name, column: column.clone(), fixed: None });
        self
    }

    /// Adds an input that is the same `rows`, within one segment, for every span.
    pub fn window(mut self, name: &'static str, column: &Column, rows: Range<usize>) -> Self {
        self.inputs.push(Input { name, column: column.clone(), fixed: Some(rows) });
        self
    }

    /// Adds the inputs that the template loops over as `columns`.
    pub fn list<'a>(self, columns: impl IntoIterator<Item = &'a Column>) -> Result<Self> {
        columns.into_iter().try_fold(self, |pass, column| pass.listed(column, false))
    }

    /// Adds one input to `columns`. If `whole`, the column is a single segment, and every launch
    /// sees all of it, up to the row in its parameter `last`.
    pub fn listed(mut self, column: &Column, whole: bool) -> Result<Self> {
        let most = Self::LISTED.len();
        let too_many = || Error::Unsupported(format!("a kernel over more than {most} columns"));
        let name = Self::LISTED.get(self.listed).ok_or_else(too_many)?;
        self.listed += 1;
        self.dispatch = self.dispatch.param(format!("{name}_last"), column.len().saturating_sub(1));
        Ok(if whole {
            self.window(name, column, 0..column.len())
        } else {
            self.input(name, column)
        })
    }

    /// The launch for `rows`, which are not empty and lie within a segment of every input.
    pub fn launch(&self, rows: Range<usize>) -> Result<Dispatch> {
        Ok(self.launches(rows)?.remove(0).0)
    }

    /// One launch for each span of `rows` that lies within a segment of every input.
    pub fn launches(&self, rows: Range<usize>) -> Result<Vec<(Dispatch, Range<usize>)>> {
        self.launches_of(rows, segment_rows(64)?)
    }

    /// As [`launches`](Self::launches), also cut at multiples of `step`, a segment length.
    pub fn launches_of(
        &self,
        rows: Range<usize>,
        step: usize,
    ) -> Result<Vec<(Dispatch, Range<usize>)>> {
        let moving = self.inputs.iter().filter(|input| input.fixed.is_none());
        let step = moving.map(|input| input.column.values.segment_rows()).fold(step, usize::min);
        let common = self.describe_inputs()?;
        let spans: Vec<_> = spans(rows, step).flat_map(|span| spans(span, self.max_rows)).collect();
        let launch = |(common, span): (Dispatch, Range<usize>)| {
            let share = span.len() as f64 / self.max_rows as f64;
            let mut dispatch =
                common.share(share).param("rows", span.len()).param("first_row", span.start);
            for input in &self.inputs {
                dispatch = bind(
                    dispatch,
                    input.name,
                    &input.column,
                    input.fixed.as_ref().unwrap_or(&span),
                );
            }
            (dispatch, span)
        };
        Ok(std::iter::repeat_n(common, spans.len()).zip(spans).map(launch).collect())
    }

    /// Runs a kernel built on wgsl/lib/each_row.wgsl.
    pub fn visit(&self, rows: Range<usize>) -> Result<()> {
        let mut launches = self.launches(rows)?.into_iter();
        launches.try_for_each(|(dispatch, span)| {
            dispatch.run_tiled(Tiling::of(span.len(), EACH_ROW_STEPS))
        })
    }

    /// As [`visit`](Self::visit), for a kernel that writes these `rows` of `out`, which has no nulls.
    pub fn update(&self, out: &Column, rows: Range<usize>) -> Result<()> {
        self.launches(rows)?.into_iter().try_for_each(|(dispatch, span)| {
            bind(dispatch, "out", out, &span).run_tiled(Tiling::of(span.len(), EACH_ROW_STEPS))
        })
    }

    /// Runs a kernel built on wgsl/lib/map.wgsl into `rows` of `out`, which start at a multiple of 32.
    pub fn write(&self, out: &Column, rows: Range<usize>) -> Result<()> {
        let shape = output_shape(out.values.bits(), out.nullable());
        for (dispatch, span) in self.launches_of(rows, out.values.segment_rows())? {
            bind(dispatch.define("out", shape.clone()), "out", out, &span)
                .run_tiled(Tiling::of(span.len(), MAP_STEPS))?;
        }
        Ok(())
    }

    /// Runs a kernel built on wgsl/lib/map.wgsl into a new column.
    pub fn collect(&self, physical: Physical, len: usize, nullable: bool) -> Result<Column> {
        let out = Column::new(physical, len, nullable)?;
        self.write(&out, 0..len)?;
        Ok(out)
    }

    /// Runs wgsl/formula/evaluate.wgsl into `outs`, which are new and equally long.
    pub fn fill(&self, outs: &[Column]) -> Result<()> {
        let step = outs.iter().map(|out| out.values.segment_rows()).fold(usize::MAX, usize::min);
        for (mut dispatch, span) in self.launches_of(0..outs[0].len(), step)? {
            for (index, out) in outs.iter().enumerate() {
                dispatch = bind(dispatch, &format!("v{index}"), out, &span);
            }
            dispatch.run_tiled(Tiling::of(span.len(), MAP_STEPS))?;
        }
        Ok(())
    }

    /// Gives the template each input's form, and the kernel what is the same for every span.
    fn describe_inputs(&self) -> Result<Dispatch> {
        let (mut dispatch, mut forms) = (self.dispatch.clone(), self.forms.clone());
        for Input { name, column, .. } in &self.inputs {
            let form = match self.forms.iter().find(|(formed, _)| formed == name) {
                Some(&(_, form)) => form,
                None => Form::fitted_to(column).inspect(|&form| forms.push((name, form)))?,
            };
            dispatch = form.complete(dispatch, name, column)?;
        }
        Ok(define_inputs(dispatch, &forms))
    }
}

fn define_inputs(mut dispatch: Dispatch, forms: &[(&'static str, Form)]) -> Dispatch {
    let (mut all, mut listed) = (Vec::new(), Vec::new());
    for &(name, form) in forms {
        all.push(form.define(name));
        if Pass::LISTED.contains(&name) {
            listed.push(form.define(name));
        } else {
            dispatch = dispatch.define(name, form.define(name));
        }
    }
    dispatch.define("inputs", all).define("columns", listed)
}

fn output_shape(bits: usize, nullable: bool) -> Define {
    defines! { bits: bits, nullable: nullable }
}

fn bind(dispatch: Dispatch, name: &str, column: &Column, rows: &Range<usize>) -> Dispatch {
    let bind_vector = |dispatch: Dispatch, vector: &Vector, buffer: &str, offset: &str| {
        let window = vector.window(rows);
        dispatch
            .bind([name, buffer].concat(), &window.buffer)
            .param([name, offset].concat(), window.offset)
    };
    let dispatch = bind_vector(dispatch, &column.values, "_values", "_offset");
    match &column.validity {
        Some(validity) => bind_vector(dispatch, validity, "_validity", "_validity_offset"),
        None => dispatch,
    }
}

/// The position of `item` in `items`, to which it is appended if it is new. This lets a kernel bind
/// or compute a shared item only once.
pub(crate) fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|other| *other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
