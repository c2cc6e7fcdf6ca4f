// Writes 0, 1, 2, ...
#include "lib/map.wgsl"

fn value(row: u32) -> u32 {
    return params.first_row + row;
}
