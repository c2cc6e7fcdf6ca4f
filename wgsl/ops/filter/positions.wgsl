// For each row, the position among the selected rows of the last one at or before it.
#include "lib/map.wgsl"
#include "lib/selection.wgsl"

fn value(row: u32) -> u32 {
    return selected_position(row);
}
