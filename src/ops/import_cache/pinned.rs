//! Recognises [pinned](crate::pin) columns.
//!
//! A column is known by its type and the addresses of its buffers, which survive a passage through
//! Polars or pyarrow. An entry never holds a caller's buffers, so it keeps no frame alive.

use arrow::array::{Array as ArrowArray, ArrayData, ArrayRef, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;

use super::{CACHE, Cache, Entry, Key::Pinned, MAX_ENTRIES, evicting};
use crate::column::{Array, map_buffers};
use crate::error::Result;
use crate::gpu;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    data_type: DataType,
    /// The lengths and offsets of the chunks and of their children, and their counts of buffers.
    layout: Vec<[usize; 4]>,
    /// The address and length of each buffer.
    buffers: Vec<(usize, usize)>,
}

impl Cache {
    /// If all buffers of `chunks` are pinned: their key, and the same chunks rebuilt over the
    /// cache's references to that memory, so that they keep no caller's lease alive.
    fn pinned(&self, chunks: &[&dyn ArrowArray]) -> Option<(Key, Vec<ArrayRef>)> {
        self.allocations.first_key_value()?;
        let data_type = chunks.first()?.data_type().clone();
        let mut key = Key { data_type, layout: Vec::new(), buffers: Vec::new() };
        let rebased = |chunk: &&dyn ArrowArray| {
            let data = chunk.to_data();
            describe(&data, &mut key.layout);
            let data = map_buffers(data, &mut |buffer| {
                let address = if buffer.is_empty() { 0 } else { buffer.as_ptr().addr() };
                key.buffers.push((address, buffer.len()));
                self.within_allocation(&buffer)
            });
            data.map(make_array)
        };
        let chunks = chunks.iter().map(rebased).collect::<Option<_>>()?;
        // An entry is dropped when its memory is freed, so one without any memory would never be.
        key.buffers.iter().any(|&(_, len)| len > 0).then_some((key, chunks))
    }

    fn within_allocation(&self, buffer: &Buffer) -> Option<Buffer> {
        if buffer.is_empty() {
            return Some(Buffer::default());
        }
        let address = buffer.as_ptr().addr();
        let (start, memory) = self.allocations.range(..=address).next_back()?;
        let offset = address - start;
        (offset + buffer.len() <= memory.len())
            .then(|| memory.slice_with_length(offset, buffer.len()))
    }
}

fn describe(data: &ArrayData, layout: &mut Vec<[usize; 4]>) {
    let validity = data.nulls().map_or(0, |nulls| nulls.offset() + 1);
    layout.push([data.len(), data.offset(), validity, data.buffers().len()]);
    data.child_data().iter().for_each(|child| describe(child, layout));
}

pub(in crate::ops) fn register(memory: Buffer) {
    CACHE.lock().allocations.insert(memory.as_ptr().addr(), memory);
}

/// Also drops the columns that read any of it.
pub(in crate::ops) fn unregister(memory: &Buffer) {
    let addresses = memory.as_ptr().addr()..memory.as_ptr().addr() + memory.len();
    let reads_it = |key: &&super::Key| matches!(key, Pinned(key) if key.buffers.iter().any(|(at, _)| addresses.contains(at)));
    evicting(|cache| {
        cache.allocations.remove(&addresses.start);
        let keys = cache.entries.iter().map(|(key, _)| key).filter(reads_it);
        cache.remove_all(&keys.cloned().collect::<Vec<_>>())
    });
}

/// `None` unless `chunks` are pinned; then whether they are on the device.
pub(in crate::ops) fn residency(chunks: &[&dyn ArrowArray]) -> Option<bool> {
    let cache = CACHE.lock();
    let key = Pinned(cache.pinned(chunks)?.0);
    Some(cache.entries.peek(&key).is_some_and(|entry| entry.column.is_sound()))
}

/// What `import` makes of `chunks`, from the cache if they are pinned.
pub(in crate::ops) fn get_or_import(
    chunks: &[&dyn ArrowArray],
    import: impl FnOnce(&[&dyn ArrowArray]) -> Result<Array>,
) -> Result<Array> {
    // A forked child is refused here, before a lock that its parent may have held.
    gpu::limits()?;
    let mut cache = CACHE.lock();
    let Some((key, rebased)) = cache.pinned(chunks) else {
        drop(cache);
        return import(chunks);
    };
    let key = Pinned(key);
    // An import that was queued with work that then failed does not count, nor one on a lost device.
    let found = cache.entries.get(&key).map(|entry| &entry.column);
    let found = found.filter(|column| column.is_sound()).cloned();
    cache.count(found.is_some());
    drop(cache);
    if let Some(column) = found {
        return Ok(column);
    }

    let column = import(&rebased.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
    evicting(|cache| {
        let (replaced, limit) = (cache.remove(&key), cache.limit());
        // A result may share pinned memory without its lease, which may then have ended meanwhile.
        if column.held_bytes() <= limit && cache.pinned(chunks).is_some() {
            let (column, work) = (column.clone(), Default::default());
            cache.insert(key, Entry { column, work, _record: None });
        }
        cache.shrink(limit, MAX_ENTRIES).into_iter().chain(replaced).collect()
    });
    Ok(column)
}
