//! Sort order.

use std::cmp::Ordering;

use arrowmetal::{FloatOrder, SortOptions};

use super::value::Cell;

pub fn compare(a: Cell, b: Cell, options: SortOptions) -> Ordering {
    let reverse_if = |reverse, order: Ordering| if reverse { order.reverse() } else { order };
    // Values, then the NaNs of the IEEE order, then nulls: the direction does not move these bands.
    let band = |cell: Cell| match cell {
        None => 2,
        Some(value) => u8::from(value.is_nan() && matches!(options.float_order, FloatOrder::Ieee)),
    };
    let by_value = match (a, b, options.float_order) {
        (Some(a), Some(b), FloatOrder::Total) => a.total_cmp(b),
        (Some(a), Some(b), _) => a.ieee_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())),
        _ => Ordering::Equal,
    };
    reverse_if(options.nulls_first, band(a).cmp(&band(b)))
        .then(reverse_if(options.descending, by_value))
}

/// The rows in stable order by several keys.
pub fn lexsort(keys: &[Vec<Cell>], options: &[SortOptions]) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..keys[0].len() as u32).collect();
    rows.sort_by(|&a, &b| {
        let by_key = keys.iter().zip(options);
        by_key
            .map(|(key, &options)| compare(key[a as usize], key[b as usize], options))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    });
    rows
}
