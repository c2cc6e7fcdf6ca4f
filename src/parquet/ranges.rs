//! Lists of ranges, of rows or of bytes.

use std::ops::Range;

/// Appends `range`, as part of the last one if they touch.
pub(super) fn push_merged(ranges: &mut Vec<Range<usize>>, range: Range<usize>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}
