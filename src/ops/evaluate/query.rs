//! Runs a query. An aggregation evaluates its filter and operands as it loads each row. A
//! projection counts what its filter keeps, then computes every output for those rows alone.

use std::collections::HashMap;

use arrow::datatypes::DataType;

use super::{Input, Scope, Value};
use crate::column::{Array, Column, Kind, Physical, same_length};
use crate::error::{Error, Result};
use crate::expr::{Expr, Form, Query, Terminal};
use crate::formula::{CompareOp, Formula};
use crate::gpu::batch;
use crate::ops::aggregate::{Keyed, Source, aggregate_computed};
use crate::ops::filter::Selection;

impl Query {
    /// The outputs, with their names, for equally long named columns. Nothing runs unless the whole
    /// query is well typed.
    pub fn run(&self, columns: &[(&str, &Array)]) -> Result<Vec<(String, Array)>> {
        let rows = columns.first().map_or(0, |(_, array)| array.len());
        let mut named = HashMap::new();
        for &(name, array) in columns {
            same_length(&format!("column {name:?}"), array, rows)?;
            named.entry(name).and_modify(|taken| *taken = None).or_insert(Some(array));
        }
        let frame =
            Frame { named: &named, scope: Scope::new(rows), picked: None, known: HashMap::new() };
        self.check(&|name| Ok(frame.array(name)?.value_type().clone()))?;
        let arrays = batch(|| frame.run(self))?;
        Ok(self.outputs().into_iter().map(|(name, ..)| name.into()).zip(arrays).collect())
    }
}

struct Frame<'a> {
    /// `None` if several columns have the name.
    named: &'a HashMap<&'a str, Option<&'a Array>>,
    scope: Scope,
    /// The input rows that the scope has, if not all.
    picked: Option<Column>,
    /// The values of columns, and of forms without literals, by their text.
    known: HashMap<String, Value>,
}

impl<'a> Frame<'a> {
    fn array(&self, name: &str) -> Result<&'a Array> {
        match self.named.get(name) {
            Some(Some(array)) => Ok(array),
            Some(None) => Err(Error::InvalidInput(format!("several columns are named {name:?}"))),
            None => Err(Error::InvalidInput(format!("there is no column {name:?}"))),
        }
    }

    fn run(mut self, query: &Query) -> Result<Vec<Array>> {
        let kept = query.filter.as_ref().map(|filter| self.value(filter)).transpose()?;
        let kept = kept.map(|kept| kept.formula.or_zero());
        let outputs = match &query.terminal {
            Some(Terminal::Aggregate(outputs)) => outputs,
            _ => {
                return self.project(
                    kept,
                    query.outputs().into_iter().filter_map(|(_, _, value)| value).collect(),
                );
            }
        };
        self.scope.kept = kept;
        let group = query
            .group
            .as_ref()
            .map(|group| Ok::<_, Error>((self.value(&group.key.value)?, group.count)))
            .transpose()?;
        let mut aggregates = Vec::new();
        for output in outputs {
            let source = match output
                .value
                .operand
                .as_ref()
                .map(|operand| self.value(operand))
                .transpose()?
            {
                None => Source::Rows,
                Some(strings) if strings.text.is_some() => {
                    Source::Array(self.scope.array(strings)?)
                }
                Some(value) => Source::Formula(value.data_type, value.formula),
            };
            aggregates.push((output.value.agg, source));
        }
        let mut arrays = aggregate_computed(&self.keyed(group.as_ref()), aggregates)?;
        if let Some((_, count)) = group {
            arrays = arrays.iter().map(|array| array.slice(0, count)).collect::<Result<_>>()?;
            arrays.insert(
                0,
                Array::new(
                    DataType::Int32,
                    Column { kind: Kind::Signed, ..Column::row_numbers(count)? },
                ),
            );
        }
        Ok(arrays)
    }

    /// Rows that are dropped or skipped get an id that no group has.
    fn keyed(&self, group: Option<&(Value, usize)>) -> Keyed {
        let id = |value: u32| Formula::constant(Physical::INDEX, value.into());
        let ids = group.map(|(key, count)| {
            let bound = Formula::literal(Physical::U64, Some(*count as u128));
            let within = key.formula.cast(Physical::U64).compare(CompareOp::Lt, bound);
            within.or_zero().if_else(key.formula.cast(Physical::INDEX), id(u32::MAX))
        });
        let ids = match &self.scope.kept {
            Some(kept) => Some(kept.if_else(ids.unwrap_or(id(0)), id(u32::MAX))),
            None => ids,
        };
        Keyed {
            ids,
            rows: self.scope.rows,
            // Even without keys the rows are evaluated, as one of them may fail.
            count: group.map_or(1, |(_, count)| *count).max(1),
            sparse: true,
        }
    }

    fn project(mut self, kept: Option<Formula>, outputs: Vec<&Expr>) -> Result<Vec<Array>> {
        let selection =
            kept.map(|kept| Selection::new(&kept.evaluate_over(self.scope.rows)?)).transpose()?;
        let bare = |output: &'_ Expr| {
            if let Form::Column(name) = output.form() { Some(name.clone()) } else { None }
        };
        let computed: Vec<_> = outputs.iter().filter(|output| bare(output).is_none()).collect();
        if let Some(selection) = selection.as_ref().filter(|_| !computed.is_empty()) {
            let rows = selection.row_numbers()?;
            self.scope = Scope { numbers: Formula::column(rows.clone()), ..Scope::new(rows.len()) };
            (self.picked, self.known) = (Some(rows), HashMap::new());
        }
        let values =
            computed.into_iter().map(|output| self.value(output)).collect::<Result<_>>()?;
        let mut arrays = self.scope.arrays(values)?.into_iter();
        let carry = |array: &Array| match &selection {
            Some(selection) => Ok(array.with_rows(selection.apply(&array.column()?)?)),
            None => Ok(array.clone()),
        };
        let array = |output: &Expr| match bare(output) {
            Some(name) => carry(self.array(&name)?),
            None => Ok(arrays.next().expect("each computed output has an array")),
        };
        outputs.into_iter().map(array).collect()
    }

    /// The value of an expression that stands alone.
    fn value(&mut self, expr: &Expr) -> Result<Value> {
        let input = self.input(expr)?;
        let own = Some(input.argument().data_type).filter(|own| !own.is_null());
        self.scope
            .coerce(&input, &own.unwrap_or(DataType::Boolean))
            .and_then(|value| self.scope.decoded(value))
    }

    fn input(&mut self, expr: &Expr) -> Result<Input> {
        let text = (!expr.has_literals()).then(|| expr.to_string());
        if let Some(value) = text.as_ref().and_then(|text| self.known.get(text)) {
            return Ok(Input::Value(value.clone()));
        }
        let value = match expr.form() {
            Form::Invalid(error) => return Err(error.clone()),
            Form::Literal(literal) => return Ok(Input::Literal(literal.clone())),
            Form::Column(name) => self.scope.read(self.array(name)?, self.picked.as_ref()),
            Form::Call(call, operands) => {
                let mut inputs = Vec::with_capacity(operands.len());
                for operand in operands {
                    inputs.push(self.input(operand)?);
                }
                self.scope.apply(call, &inputs)
            }
        }?;
        self.known.extend(text.map(|text| (text, value.clone())));
        Ok(Input::Value(value))
    }
}
