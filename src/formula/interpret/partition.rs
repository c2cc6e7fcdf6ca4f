//! Cuts steps into launches, each of which one machine can run.
//!
//! A launch takes as many steps as any machine can. A value that a later launch reads is stored in a
//! temporary column, so the cut is made where those take the fewest bytes.

use std::cmp::Reverse;
use std::ops::Range;

use super::bytecode::Bytecode;
use super::machine::{MACHINES, Machine};
use super::steps::{Action, Operand, Step, Steps};
use crate::error::{Error, Result};
use crate::formula::needs::Needs;

pub(super) fn partition(steps: &Steps, needs: &Needs) -> Result<Vec<Bytecode>> {
    let heap_pages =
        needs.heaps.iter().map(|heap| heap.page_count()).collect::<Result<Vec<_>>>()?;
    let target_pages = needs.target.as_ref().map_or(Ok(0), |heap| heap.page_count())?;
    let can_run = |machine: &Machine, step: &Step| {
        let pages = |operand: &Operand| match operand {
            Operand::Heap(heap) => heap_pages[*heap],
            Operand::Target => target_pages,
            _ => 0,
        };
        let has_operation = match step.action {
            Action::Call { operation, .. } => machine.opcode(operation).is_some(),
            Action::Gather(_) | Action::Output(_) => true,
        };
        has_operation
            && (machine.is_wide || !step.is_wide)
            && step.operands.iter().all(|operand| pages(operand) <= machine.buffers.pages)
    };
    let (mut launches, mut start) = (Vec::<Bytecode>::new(), 0);
    while start < steps.list.len() {
        let reach = |machine: &'static Machine| {
            let runnable = steps.list[start..].iter().take_while(|step| can_run(machine, step));
            (machine, start..start + runnable.count())
        };
        let mut candidates = Vec::from_iter(MACHINES.iter().map(reach));
        candidates.sort_by_key(|(_, range)| Reverse(range.end));
        let launch =
            candidates.into_iter().find_map(|(machine, range)| longest(machine, steps, range));
        let launch = launch.ok_or_else(|| {
            Error::Unsupported(format!("interpreting {:?}", steps.list[start].action))
        })?;
        // What was cut off may be all that needed this machine.
        let runs_all = |machine: &&Machine| {
            steps.list[launch.steps.clone()].iter().all(|step| can_run(machine, step))
        };
        let quicker = MACHINES.iter().take_while(|machine| !std::ptr::eq(*machine, launch.machine));
        let quicker = quicker
            .filter(runs_all)
            .find_map(|machine| Bytecode::new(machine, steps, launch.steps.clone()).ok());
        let launch = quicker.unwrap_or(launch);
        start = launch.steps.end;
        launches.push(launch);
    }
    Ok(launches)
}

/// The bytecode for as much of the start of `range` as `machine` has room for.
fn longest(machine: &'static Machine, steps: &Steps, mut range: Range<usize>) -> Option<Bytecode> {
    while !range.is_empty() {
        range.end = cheapest_cut(steps, range.clone());
        match Bytecode::new(machine, steps, range.clone()) {
            Ok(bytecode) => return Some(bytecode),
            Err(step) => range.end = step.max(range.start + 1).min(range.end - 1),
        }
    }
    None
}

/// An end for `range` that keeps at least half of it, and all steps that only some machines can run.
fn cheapest_cut(steps: &Steps, range: Range<usize>) -> usize {
    if range.end == steps.list.len() {
        return range.end;
    }
    let is_special = |&at: &usize| matches!(steps.list[at].action, Action::Call { operation, .. } if !operation.is_light());
    let after_special = range.clone().rfind(is_special).map_or(0, |at| at + 1);
    let earliest = after_special.max(range.start + range.len().div_ceil(2));
    let stored_bits = |&end: &usize| {
        let crossing = (range.start..end).filter(|&at| steps.last_uses[at] >= end);
        crossing.map(|at| steps.list[at].physical.bits).sum::<usize>()
    };
    (earliest..=range.end).rev().min_by_key(stored_bits).unwrap_or(range.end)
}
