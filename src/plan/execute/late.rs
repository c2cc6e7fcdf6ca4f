//! Late materialization. A scan may give row numbers in place of the columns that are only
//! [carried](Deferrable) to a filter or a limit, and that step then exchanges the numbers that are
//! left for the values. The operators between them see neither, since they only move those columns.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use super::rows::Rows;
use crate::column::position_or_push;
use crate::error::Result;
use crate::ops::Frame;
use crate::plan::bind::Bound;
use crate::plan::deferral::Deferrable;
use crate::plan::estimate::{Estimator, Guess};
use crate::plan::step::Step;
use crate::source::budget::MemoryBudget;
use crate::source::{Deferral, DeferredColumns};

/// A step's offer to have some columns of its scan read after it.
pub(super) struct Offer<'a> {
    step: &'a Step,
    deferrable: Deferrable<'a>,
    accepted: OnceCell<Rc<dyn DeferredColumns + 'a>>,
}

/// The offers to each scan that has yet to open, from the highest step down.
#[derive(Default)]
pub(super) struct Offers<'a>(RefCell<HashMap<*const Step, Vec<Weak<Offer<'a>>>>>);

impl<'a> Offers<'a> {
    /// Offers the columns that are only carried to `step`, and to no step above it.
    pub fn make(&self, bound: &Bound, step: &'a Step) -> Option<Rc<Offer<'a>>> {
        let (mut deferrable, mut by_scan) = (Deferrable::at(bound, step)?, self.0.borrow_mut());
        let offers = by_scan.entry(deferrable.scan).or_default();
        for higher in offers.iter().filter_map(Weak::upgrade) {
            let taken = |column: &&mut Option<usize>| higher.deferrable.carried.contains(column);
            deferrable.carried.iter_mut().filter(taken).for_each(|column| *column = None);
        }
        let offer = Rc::new(Offer { step, deferrable, accepted: OnceCell::new() });
        offers.push(Rc::downgrade(&offer));
        Some(offer)
    }

    pub fn take(&self, scan: &Step) -> Vec<Rc<Offer<'a>>> {
        let offers = self.0.borrow_mut().remove(&std::ptr::from_ref(scan));
        offers.iter().flatten().filter_map(Weak::upgrade).collect()
    }
}

impl<'a> Offer<'a> {
    pub fn to_deferral(&self, bound: &'a Bound) -> Deferral<'a> {
        let (step, sorted_rows) = (self.step, self.deferrable.sorted_rows);
        let estimate = move || Estimator::new(bound, Guess::Selective).of(step).kept();
        Deferral {
            columns: self.deferrable.columns(),
            survivors: Box::new(move || sorted_rows.map_or_else(estimate, |rows| rows as f64)),
        }
    }

    pub fn accept(&self, deferred: &Rc<dyn DeferredColumns + 'a>) {
        self.accepted.get_or_init(|| deferred.clone());
    }

    /// The step's `rows`, with the columns that its scan has deferred.
    pub fn complete(&self, rows: Rows<'a>, budget: MemoryBudget) -> Rows<'a> {
        let Some(deferred) = self.accepted.get().cloned() else { return rows };
        let is_deferred = |column: &Option<usize>| column.filter(|&at| deferred.has(at));
        let carried: Vec<_> = self.deferrable.carried.iter().map(is_deferred).collect();
        rows.map(budget, move |frame| fetched(frame, &carried, &*deferred))
    }
}

/// `frame` with values in place of the row numbers of each `carried` column.
fn fetched(frame: Frame, carried: &[Option<usize>], from: &dyn DeferredColumns) -> Result<Frame> {
    let Some(numbers) = carried.iter().position(Option::is_some) else { return Ok(frame) };
    let (mut columns, width) = (Vec::new(), frame.width());
    let mut position = |(at, column): (usize, &Option<usize>)| {
        column.map_or(at, |column| width + position_or_push(&mut columns, column))
    };
    let positions: Vec<_> = carried.iter().enumerate().map(&mut position).collect();
    Ok(from.append_to(frame, numbers, &columns)?.pick(positions))
}
