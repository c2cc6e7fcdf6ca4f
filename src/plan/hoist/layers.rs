//! The hidden columns of one input. Equal ones are computed once, and each joins the earliest step that
//! comes after the columns that it reads, so that windows with the same keys share their sort.

use std::collections::HashMap;
use std::sync::Arc;

use super::HiddenColumns;
use crate::error::{Error, Result};
use crate::expr::{Agg, Analytic, Expr, Form, WindowFunction, WindowSpec, col};
use crate::plan::check_depth;
use crate::plan::op::{Op, Outputs, Window, key_name};
use crate::plan::schema::Schema;
use crate::plan::step::Step;

pub(super) struct Layers<'a> {
    input: Step,
    hidden: &'a mut HiddenColumns,
    /// The input's schema, with the hidden columns so far.
    schema: Arc<Schema>,
    layers: Vec<Layer>,
    /// Each hidden column, by its definition.
    known: HashMap<Definition, Expr>,
    /// For each hidden column, the first step that can read it. Each layer counts as two.
    ready_at: HashMap<String, usize>,
}

/// A step of computed columns, and then one of windows.
#[derive(Default)]
struct Layer {
    computed: Outputs,
    windows: Vec<Window>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Definition {
    Computed(Expr),
    /// It has no name yet, and reads bare columns.
    Window(Window),
}

impl<'a> Layers<'a> {
    pub fn new(input: Step, hidden: &'a mut HiddenColumns) -> Self {
        let (schema, (layers, known, ready_at)) = (input.schema.clone(), Default::default());
        Self { input, hidden, schema, layers, known, ready_at }
    }

    /// A bare column with the values of `expr`, whose aggregates and windows are those of `spec`.
    pub fn column(&mut self, expr: &Expr, spec: &WindowSpec) -> Result<Expr> {
        let expr = self.row_wise(expr, spec)?;
        if expr.as_column().is_some() { Ok(expr) } else { self.defined(Definition::Computed(expr)) }
    }

    /// `expr` with a hidden column in the place of each aggregate and window. The keys of `spec` are
    /// bare columns.
    pub fn row_wise(&mut self, expr: &Expr, spec: &WindowSpec) -> Result<Expr> {
        match expr.form() {
            _ if expr.is_row_wise() => Ok(expr.clone()),
            Form::Analytic(analytic) => self.analytic(analytic, spec),
            _ => expr.map_arguments(|argument| self.row_wise(argument, spec)),
        }
    }

    fn analytic(&mut self, analytic: &Analytic, spec: &WindowSpec) -> Result<Expr> {
        let unframed = WindowSpec { frame: None, ..spec.clone() };
        match analytic {
            Analytic::Over(_, nested) if nested.is_independent && *spec != WindowSpec::new() => {
                self.analytic(analytic, &WindowSpec::new())
            }
            Analytic::Call(function, operand) => {
                let operand =
                    operand.as_ref().map(|operand| self.column(operand, &unframed)).transpose()?;
                self.defined(Definition::Window(window(*function, operand, spec)?))
            }
            Analytic::Over(inner, nested) => {
                let nested = nested.map_keys(|key| self.column(key, &unframed))?;
                let order_by =
                    if nested.order_by.is_empty() { unframed.order_by } else { nested.order_by };
                let partition_by = [unframed.partition_by, nested.partition_by].concat();
                let frame = nested.frame.or(spec.frame);
                self.row_wise(inner, &WindowSpec { partition_by, order_by, frame, ..unframed })
            }
        }
    }

    fn defined(&mut self, definition: Definition) -> Result<Expr> {
        if let Some(column) = self.known.get(&definition) {
            return Ok(column.clone());
        }
        let (data_type, read, is_window) = match &definition {
            Definition::Computed(expr) => (self.schema.output_type(expr)?, expr.columns(), false),
            Definition::Window(window) => {
                window.keys().try_for_each(|key| self.schema.key_type(key_name(key)).map(drop))?;
                let read = window.keys().chain(&window.operand).map(key_name);
                (window.result_type(&self.schema)?, read.collect(), true)
            }
        };
        let first =
            read.iter().filter_map(|name| self.ready_at.get(*name)).max().map_or(0, |&at| at);
        let (layer, name) =
            (if is_window { first / 2 } else { first.div_ceil(2) }, self.hidden.fresh());
        self.schema = self.schema.with(vec![(name.clone(), data_type)])?;
        self.ready_at.insert(name.clone(), 2 * layer + 1 + usize::from(is_window));
        self.layers.resize_with(self.layers.len().max(layer + 1), Layer::default);
        let (column, layer) = (col(&name), &mut self.layers[layer]);
        match definition.clone() {
            Definition::Computed(expr) => layer.computed.push((name, expr)),
            Definition::Window(window) => layer.windows.push(Window { name, ..window }),
        }
        self.known.insert(definition, column.clone());
        Ok(column)
    }

    /// The input with the hidden columns.
    pub fn finish(self) -> Result<Step> {
        let ops = self.layers.into_iter().flat_map(|Layer { computed, windows }| {
            let computed = (!computed.is_empty()).then_some(Op::WithColumns(computed));
            computed.into_iter().chain((!windows.is_empty()).then_some(Op::Window(windows)))
        });
        let mut step = self.input;
        for op in ops {
            self.hidden.steps += 1;
            check_depth(self.hidden.steps)?;
            step = Step::new(op, vec![step])?;
        }
        Ok(step)
    }
}

fn window(function: WindowFunction, operand: Option<Expr>, spec: &WindowSpec) -> Result<Window> {
    use Agg::*;
    let function = spec.frame.map_or(Ok(function), |frame| function.within(frame))?;
    let order_by = match function {
        WindowFunction::Whole(First | Last | FirstLast | One | List | Distinct)
            if !spec.order_by.is_empty() =>
        {
            return Err(Error::Unsupported(format!(
                "{} over an order_by; sort the rows first",
                function.name()
            )));
        }
        WindowFunction::Whole(_) => Vec::new(),
        _ => spec.order_by.clone(),
    };
    Ok(Window {
        name: String::new(),
        function,
        operand,
        partition_by: spec.partition_by.clone(),
        order_by,
    })
}
