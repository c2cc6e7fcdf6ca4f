//! Finds the columns of a scan that the steps up to a filter or a limit only carry. Late
//! materialization reads those after that step, for the rows that are left.

use std::collections::BTreeSet;

use super::bind::Bound;
use super::op::Op;
use super::step::Step;
use crate::expr::Expr;
use crate::source::MAX_LISTED_ROWS;

pub(super) struct Deferrable<'a> {
    pub scan: &'a Step,
    /// For each column of the step, the position in `scan` of the column that it carries, if no step
    /// between them reads that.
    pub carried: Vec<Option<usize>>,
    /// If the rows are sorted on the way, a bound on those that are left.
    pub sorted_rows: Option<usize>,
}

impl<'a> Deferrable<'a> {
    /// `None` unless `top` is a filter or a limit, above a scan of files. The steps between them must
    /// keep each batch apart and repeat no row, except for the sort of a small top-k.
    pub fn at(bound: &Bound, top: &'a Step) -> Option<Self> {
        if !matches!(top.op, Op::Filter(_) | Op::Limit { .. }) {
            return None;
        }
        let (mut above, mut step, mut sorted_rows) = (Vec::<&Step>::new(), top, None);
        let source = loop {
            match (&step.op, above.last().map(|step| &step.op)) {
                (Op::Scan { source, .. }, _) => break source,
                (Op::Sort(_), Some(&Op::Limit { count, .. })) if count <= MAX_LISTED_ROWS => {
                    sorted_rows = sorted_rows.or(Some(count));
                }
                (Op::Filter(_) | Op::Assert(_) | Op::Limit { .. }, _) => {}
                (Op::Select(_) | Op::WithColumns(_) | Op::AnyOrder, _) => {}
                _ => return None,
            }
            above.push(step);
            step = &step.inputs[0];
        };
        let defers = bound.source(source).ok()?.table().can_defer_columns();
        let carried = defers.then(|| carried_through(step, above.into_iter().rev()))?;
        Some(Self { scan: step, carried, sorted_rows })
    }

    /// The positions in `scan` of the columns that are carried, each once.
    pub fn columns(&self) -> Vec<usize> {
        Vec::from_iter(BTreeSet::from_iter(self.carried.iter().flatten().copied()))
    }
}

/// Follows the columns of `scan` through `steps`, from the lowest up.
fn carried_through<'a>(scan: &Step, steps: impl Iterator<Item = &'a Step>) -> Vec<Option<usize>> {
    let mut is_read = vec![false; scan.schema.width()];
    let mut origins: Vec<_> = (0..is_read.len()).map(Some).collect();
    for step in steps {
        let input = &step.inputs[0].schema;
        let origin = |name: &str| origins[input.find(name)?];
        let outputs = match &step.op {
            Op::Select(outputs) | Op::WithColumns(outputs) => Some(outputs),
            _ => None,
        };
        let mut exprs = step.op.exprs();
        exprs.retain(|expr| outputs.is_none() || expr.as_column().is_none());
        let names = exprs.into_iter().chain(step.op.keys(0)).flat_map(Expr::columns);
        names.filter_map(origin).for_each(|column| is_read[column] = true);
        if let Some(outputs) = outputs {
            let mut next: Vec<_> = step.schema.names().map(|name| origin(name)).collect();
            for (name, expr) in outputs {
                let at = step.schema.find(name).expect("a step has its outputs");
                next[at] = expr.as_column().and_then(origin);
            }
            origins = next;
        }
    }
    origins.into_iter().map(|origin| origin.filter(|&column| !is_read[column])).collect()
}
