//! Takes a frame's rows out of the batch that they came from: to the host, or into arrays of their own.

use std::sync::mpsc;

use arrow::array::ArrayRef;

use super::{Base, Frame, Lazy};
use crate::column::{Array, Heap};
use crate::error::Result;
use crate::gpu::batch;
use crate::ops::HostColumn;

/// Up to this many rows, all columns are exported together. Longer columns are gathered one at a
/// time.
const FEW_ROWS: usize = 1 << 15;
/// A heap of up to this many bytes is not worth the wait that compacting it takes.
const SMALL_HEAP_BYTES: usize = 1024;

impl Frame {
    /// The rows that pass the filter, in arrays that keep little of any other rows on the device. The
    /// children of nested columns are not compacted.
    pub fn detached(self) -> Result<Frame> {
        let frame = self.compact()?.materialize()?;
        let is_gathered = Vec::from_iter((0..frame.width()).map(|at| !frame.is_stored(at)));
        let (rows, arrays) = frame.into_arrays()?;
        let outweighs_views =
            |heap: &Heap| heap.bytes() > SMALL_HEAP_BYTES + size_of::<u128>() * rows;
        let compact = |(array, is_gathered): (Array, bool)| {
            array.with_new_heap_if(|heap| is_gathered && outweighs_views(heap))
        };
        let arrays = arrays.into_iter().zip(is_gathered).map(compact);
        Ok(Frame::new(rows, arrays.collect::<Result<Vec<_>>>()?))
    }

    /// Exports the rows that pass the filter. The buffers may be shared with the device or with a
    /// source.
    pub fn into_arrow(self) -> Result<(usize, Vec<ArrayRef>)> {
        let frame = self.compact()?.materialize()?;
        let (rows, mut columns) =
            (frame.rows(), Vec::from_iter(frame.columns.iter().map(Lazy::unchanged_source)));
        let wanted = (0..columns.len()).filter(|&at| columns[at].is_none());
        let mut order: Vec<_> = wanted.map(|at| (at, frame.columns[at].pending_import())).collect();
        order.sort_by_key(|(_, awaited)| awaited.is_some());
        let (order, awaited): (Vec<_>, Vec<_>) = order.into_iter().unzip();
        let awaited: Vec<_> = awaited.into_iter().flatten().collect();
        let arrays = frame.pick(order.iter().copied()).arrays_by(Array::gathered_for_export)?;
        drop(frame);
        let exported = match rows <= FEW_ROWS {
            true => Array::all_to_arrow(&arrays.collect::<Result<Vec<_>>>()?)?,
            false => export_while_importing(arrays, order.len() - awaited.len(), &awaited)?,
        };
        order.into_iter().zip(exported).for_each(|(at, array)| columns[at] = Some(array));
        Ok((rows, columns.into_iter().flatten().collect()))
    }
}

impl Lazy {
    /// The source's array, if no step has changed this column and it is a single chunk.
    fn unchanged_source(&self) -> Option<ArrayRef> {
        match self {
            Lazy::Stored(Base::Host(column)) if let [only] = column.chunks() => Some(only.clone()),
            _ => None,
        }
    }

    /// The host column that must be imported before this one can be read, if any.
    fn pending_import(&self) -> Option<HostColumn> {
        match self {
            Lazy::Stored(Base::Host(column)) | Lazy::Gather(Base::Host(column), _) => {
                (!column.is_resident()).then(|| column.clone())
            }
            _ => None,
        }
    }
}

/// Exports `arrays` one by one. The first `ready` need no import; another thread imports the
/// `awaited` columns of the rest meanwhile, since the bus carries data both ways at once. If an
/// import fails there, this thread tries it again and reports the error.
fn export_while_importing(
    mut arrays: impl Iterator<Item = Result<Array>>,
    ready: usize,
    awaited: &[HostColumn],
) -> Result<Vec<ArrayRef>> {
    std::thread::scope(|scope| {
        let (announce, imports) = mpsc::channel();
        let import = move || {
            batch(|| Ok(awaited.iter().all(|column| announce.send(column.array()).is_ok())))
        };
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
