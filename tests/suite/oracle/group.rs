//! Groups, and the order they come in.

use std::collections::HashMap;

use arrow::array::Array;
use arrowmetal::SortOptions;

use super::order;
use super::value::{Cell, Value, cells};
use crate::columns::types;

/// The rows of each group, ascending, with the groups in their documented order.
pub fn groups(keys: &[&dyn Array]) -> Vec<Vec<u32>> {
    let keys: Vec<_> = keys.iter().map(|&key| sort_key(key)).collect();
    let options = SortOptions::default();
    let same_group = |&a: &u32, &b: &u32| {
        keys.iter().all(|key| order::compare(key[a as usize], key[b as usize], options).is_eq())
    };
    let rows = order::lexsort(&keys, &vec![options; keys.len()]);
    rows.chunk_by(same_group).map(<[u32]>::to_vec).collect()
}

/// A string, or a null among strings, sorts as the row where it first appears.
fn sort_key(key: &dyn Array) -> Vec<Cell<'_>> {
    let mut cells = cells(key);
    if types::is_bytes(key.data_type()) {
        let mut first_rows = HashMap::new();
        for (row, cell) in cells.iter_mut().enumerate() {
            *cell = Some(Value::Int(*first_rows.entry(*cell).or_insert(row as i128)));
        }
    }
    cells
}
