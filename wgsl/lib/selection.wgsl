// Reads a selection from the inputs `words`, its bits, and `ends`, their running count by word.

fn is_selected(row: u32) -> bool {
    return ((words_get(row / 32u) >> (row % 32u)) & 1u) == 1u;
}

// The position, among the selected rows, of the last one at or before `row`.
fn selected_position(row: u32) -> u32 {
    return ends_get(row / 32u) - countOneBits((words_get(row / 32u) >> (row % 32u)) >> 1u) - 1u;
}
