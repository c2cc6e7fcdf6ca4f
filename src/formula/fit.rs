//! Splits formulas that are too large for one kernel, by materializing some of their subexpressions
//! first.

use rustc_hash::FxHashMap;

use super::needs::Needs;
use super::{Formula, Node, Op, Program, post_order};
use crate::column::{Column, Pass};
use crate::error::Result;

/// Metal's 29 buffers, less the parameters.
pub(super) const MAX_BUFFERS: usize = 28;
/// Beyond this weight, a driver's compile time and register use grow out of proportion. It also
/// bounds the number of parameters.
const MAX_WEIGHT: usize = 300;
/// A thread evaluates 32 rows, within the software adapter's cap of 65,535 loop steps.
const MAX_STEPS: usize = 1800;
/// A formula's values and validity.
const RESULT_BUFFERS: usize = 2;
/// The most buffers that a kernel binds in addition to those of its formulas: a table, its keys and
/// an output.
const KERNEL_BUFFERS: usize = 3;

/// The largest fraction of any limit that `roots` use in one kernel. It is over 1 if they do not
/// fit.
fn load(roots: &[Formula], other_buffers: usize) -> Result<f64> {
    let needs = Needs::of(&post_order(roots));
    let shares = [
        (needs.buffers()? + other_buffers, MAX_BUFFERS),
        (needs.columns.len(), Pass::LISTED.len()),
        (needs.cost.weight, MAX_WEIGHT),
        (needs.cost.steps, MAX_STEPS),
    ];
    Ok(shares.into_iter().map(|(used, most)| used as f64 / most as f64).fold(0.0, f64::max))
}

/// The columns of `formulas`, computed by as few kernels as can hold them.
pub(crate) fn evaluate_all(formulas: &[Formula], rows: usize) -> Result<Vec<Column>> {
    let fitted = fit_each(formulas, rows)?;
    let computed: Vec<_> = fitted.iter().filter(|f| f.as_column().is_none()).cloned().collect();
    let (mut columns, mut rest) = (Vec::new(), &computed[..]);
    while !rest.is_empty() {
        let fits =
            |count: usize| load(&rest[..count], RESULT_BUFFERS * count).map(|load| load <= 1.0);
        let mut count = if rest.len() == 1 || fits(rest.len())? { rest.len() } else { 1 };
        while count < rest.len() && fits(count + 1)? {
            count += 1;
        }
        columns.extend(run(&rest[..count], rows)?);
        rest = &rest[count..];
    }
    let mut columns = columns.into_iter();
    Ok(fitted.iter().filter_map(|f| f.as_column().cloned().or_else(|| columns.next())).collect())
}

/// Equivalent formulas that together fit into a kernel that also does other work. The caller
/// ensures that they would fit if all were materialized as columns.
pub(super) fn fit_together(formulas: &[Formula], rows: usize) -> Result<Vec<Formula>> {
    let mut fitted = fit_each(formulas, rows)?;
    while load(&fitted, KERNEL_BUFFERS)? > 1.0 && compute_largest(&mut fitted, rows)?.is_some() {}
    Ok(fitted)
}

/// Equivalent formulas, each of which fits one kernel.
fn fit_each(roots: &[Formula], rows: usize) -> Result<Vec<Formula>> {
    if load(roots, RESULT_BUFFERS)? <= 1.0 {
        return Ok(roots.to_vec());
    }
    let mut fitted: FxHashMap<*const Node, Formula> = FxHashMap::default();
    // A materialized column is freed once its last reader has been computed.
    let (order, mut readers) = (post_order(roots), FxHashMap::<_, usize>::default());
    for read in order.iter().flat_map(|formula| &formula.0.operands).chain(roots) {
        *readers.entry(read.id()).or_default() += 1;
    }
    for formula in order {
        let Node { physical, nullable, op, operands: original, .. } = &*formula.0;
        let mut operands: Vec<_> = original.iter().map(|o| fitted[&o.id()].clone()).collect();
        let node = loop {
            let node = Formula::node(*physical, *nullable, op.clone(), operands.clone());
            if load(std::slice::from_ref(&node), RESULT_BUFFERS)? <= 1.0 {
                break node;
            }
            let Some(index) = compute_largest(&mut operands, rows)? else { break node };
            fitted.insert(original[index].id(), operands[index].clone());
        };
        fitted.insert(formula.id(), node);
        for operand in original {
            if *readers.entry(operand.id()).and_modify(|left| *left -= 1).or_default() == 0 {
                fitted.remove(&operand.id());
            }
        }
    }
    Ok(roots.iter().map(|root| fitted[&root.id()].clone()).collect())
}

/// Replaces the largest of `formulas` by its column, and returns its index; `None` if all are leaves.
fn compute_largest(formulas: &mut [Formula], rows: usize) -> Result<Option<usize>> {
    let mut largest = (0.0, None);
    for (index, formula) in formulas.iter().enumerate() {
        let share = load(std::slice::from_ref(formula), 0)?;
        if matches!(formula.0.op, Op::Call(_) | Op::Take(_)) && share >= largest.0 {
            largest = (share, Some(index));
        }
    }
    if let Some(index) = largest.1 {
        formulas[index] = Formula::column(run(&formulas[index..=index], rows)?.remove(0));
    }
    Ok(largest.1)
}

fn run(formulas: &[Formula], rows: usize) -> Result<Vec<Column>> {
    let outs = formulas.iter().map(|f| Column::new(f.physical(), rows, f.nullable()));
    let outs = outs.collect::<Result<Vec<_>>>()?;
    if rows > 0 {
        Program::of_fitted(formulas.to_vec(), rows).fill(&outs)?;
    }
    Ok(outs)
}
