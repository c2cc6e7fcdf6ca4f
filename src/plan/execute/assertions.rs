//! Checks a plan's assertions, and notes which have seen all their rows, so that a limit does not stop
//! before those beneath it have.

use std::cell::RefCell;
use std::collections::HashSet;
use std::iter::from_fn;

use super::rows::Rows;
use crate::expr::Expr;
use crate::plan::bind::Bound;
use crate::plan::op::Op;
use crate::plan::step::Step;
use crate::source::budget::MemoryBudget;

/// The assertions that have reached the end of their input.
#[derive(Default)]
pub(super) struct Assertions(RefCell<HashSet<*const Step>>);

impl Assertions {
    /// The same `rows`, each batch of which is checked before it is passed on.
    pub fn check<'a>(
        &'a self,
        step: &'a Step,
        predicate: &Expr,
        rows: Rows<'a>,
        budget: MemoryBudget,
    ) -> Rows<'a> {
        let required = Expr::call("require", [predicate.clone()]);
        let checked = rows
            .map(budget, move |frame| frame.check(&required, &|name| step.schema.position(name)));
        Rows::of(checked.batches(budget).chain(from_fn(move || {
            self.0.borrow_mut().insert(step);
            None
        })))
    }

    /// A test of whether `step`, or a step that it reads, is an assertion with rows left to check.
    pub fn are_pending<'a>(&'a self, bound: &Bound, step: &Step) -> impl Fn() -> bool + use<'a> {
        let (mut waiting, mut visited, mut assertions) = (vec![step], HashSet::new(), Vec::new());
        while let Some(step) = waiting.pop() {
            waiting.extend(&step.inputs);
            if let Op::Shared { id, .. } = step.op {
                waiting.extend(visited.insert(id).then(|| &bound.trees[id]));
            } else if let Op::Assert(_) = step.op {
                assertions.push(std::ptr::from_ref(step));
            }
        }
        move || !assertions.iter().all(|assertion| self.0.borrow().contains(assertion))
    }
}
