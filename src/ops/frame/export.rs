//! Brings a frame's rows to the host.

use std::sync::mpsc;

use arrow::array::ArrayRef;

use super::{Base, Frame, Lazy};
use crate::column::Array;
use crate::error::Result;
use crate::gpu::batch;
use crate::ops::HostColumn;

/// The columns of this many rows are exported together. Longer ones are gathered one at a time.
const FEW_ROWS: usize = 1024;

impl Frame {
    /// The rows that count, in buffers that may be the device's or a source's.
    pub fn into_arrow(self) -> Result<(usize, Vec<ArrayRef>)> {
        let frame = self.compact()?.settled()?;
        let (rows, mut columns) =
            (frame.rows(), Vec::from_iter(frame.columns.iter().map(Lazy::as_it_came)));
        let wanted = (0..columns.len()).filter(|&at| columns[at].is_none());
        let mut order: Vec<_> = wanted.map(|at| (at, frame.columns[at].awaited())).collect();
        order.sort_by_key(|(_, awaited)| awaited.is_some());
        let (order, awaited): (Vec<_>, Vec<_>) = order.into_iter().unzip();
        let awaited: Vec<_> = awaited.into_iter().flatten().collect();
        let arrays = frame.pick(order.iter().copied()).arrays_by(Array::gathered_for_export)?;
        drop(frame);
        let exported = match rows <= FEW_ROWS {
            true => Array::all_to_arrow(&arrays.collect::<Result<Vec<_>>>()?)?,
            false => one_by_one(arrays, order.len() - awaited.len(), &awaited)?,
        };
        order.into_iter().zip(exported).for_each(|(at, own)| columns[at] = Some(own));
        Ok((rows, columns.into_iter().flatten().collect()))
    }
}

impl Lazy {
    /// A source's column that no step has changed, unless it is in chunks.
    fn as_it_came(&self) -> Option<ArrayRef> {
        match self {
            Lazy::Stored(Base::Host(column)) if let [only] = column.chunks() => Some(only.clone()),
            _ => None,
        }
    }

    /// What must be imported before it can be read.
    fn awaited(&self) -> Option<HostColumn> {
        match self {
            Lazy::Stored(Base::Host(column)) | Lazy::Picked(Base::Host(column), _) => {
                (!column.is_resident()).then(|| column.clone())
            }
            _ => None,
        }
    }
}

/// The bus carries both ways at once, so another thread imports what the `arrays` after the first
/// `ready` await. One that it fails to import is tried again by this thread, which reports why.
fn one_by_one(
    mut arrays: impl Iterator<Item = Result<Array>>,
    ready: usize,
    awaited: &[HostColumn],
) -> Result<Vec<ArrayRef>> {
    std::thread::scope(|scope| {
        let (announce, imports) = mpsc::channel();
        let import =
            move || batch(|| Ok(awaited.iter().all(|own| announce.send(own.array()).is_ok())));
        // Where no thread is started, the channel closes and nothing is waited for.
        let _importer = (!awaited.is_empty())
            .then_some(import)
            .map(|import| std::thread::Builder::new().spawn_scoped(scope, import));
        let next = |at| {
            drop((at >= ready).then(|| imports.recv()));
            arrays.next()
        };
        (0..).map_while(next).map(|array| array?.to_arrow()).collect()
    })
}
