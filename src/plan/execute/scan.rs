//! Reads a source.

use super::open::Executor;
use super::rows::Rows;
use crate::column::check_type;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::bind::Bound;
use crate::plan::op::{Flow, Op};
use crate::plan::step::Step;
use crate::source::{Filters, Footprint, Frames, ScanRequest};

/// The rows of a scan that its reader uses. It may be given more.
#[derive(Clone, Copy)]
pub(super) enum Needed<'a> {
    All,
    Where(&'a Expr),
    First(usize),
}

/// Whether the columns that the plan has yet to import take at most `bytes`. Refuses a column that
/// the device cannot hold. `may_stop_early` says whether the result's reader may leave rows unread.
pub(super) fn fits(bound: &Bound, bytes: usize, may_stop_early: bool) -> Result<bool> {
    let mut footprint = Footprint::within(bytes);
    let is_root = |tree| std::ptr::eq(tree, bound.root());
    let trees = bound.trees.iter().rev().map(|tree| (tree, may_stop_early && is_root(tree)));
    let mut waiting: Vec<_> = trees.collect();
    while let Some((step, may_stop_early)) = waiting.pop() {
        for (at, input) in step.inputs.iter().enumerate().rev() {
            let may_stop_early = match step.op.flow() {
                Flow::Source | Flow::Fused | Flow::Expands => may_stop_early,
                Flow::Stops => true,
                Flow::Checks | Flow::Reduces | Flow::Holds => false,
                Flow::Probes => may_stop_early && at == usize::from(step.builds_left),
            };
            waiting.push((input, may_stop_early));
        }
        let Op::Scan { source, .. } = &step.op else { continue };
        let source = bound.source(source)?;
        for (name, data_type) in step.schema.fields() {
            let blame = |error: Error| {
                error.followed_by(&format!(" (column {name:?} of {:?})", source.name()))
            };
            check_type(data_type).map_err(blame)?;
        }
        let projection = source.schema().positions(step.schema.names())?;
        source.table().add_footprint(&projection, may_stop_early, &mut footprint)?;
    }
    Ok(footprint.fits())
}

impl<'a> Executor<'a> {
    pub fn scan(&self, step: &Step, source: &str, needed: Needed) -> Result<Rows<'a>> {
        let (source, budget) = (self.bound.source(source)?, self.budget);
        let (predicate, limit) = match needed {
            Needed::All => (None, None),
            Needed::Where(predicate) => (Some(predicate), None),
            Needed::First(rows) => (None, Some(rows)),
        };
        let projection = source.schema().positions(step.schema.names())?;
        let position = &|name: &str| source.schema().find(name);
        let filters = Filters { predicate, key_ranges: &self.key_ranges.take(step), position };
        let offers = self.offers.take(step);
        let deferrals = offers.iter().map(|offer| offer.to_deferral(self.bound)).collect();
        let request = ScanRequest { projection, filters, limit, deferrals, budget };
        Ok(match source.table().scan(request)? {
            Frames::Host(table) => Rows::Host(table),
            Frames::Device(frames) => Rows::Device(frames),
            Frames::Deferring(frames, deferred) => {
                offers.iter().for_each(|offer| offer.accept(&deferred));
                Rows::Device(frames)
            }
        })
    }
}
