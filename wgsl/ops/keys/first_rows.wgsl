// Turns the `slots` of a hash table into their first rows; null where a slot is empty.
#include "lib/map.wgsl"

fn value(row: u32) -> u32 {
    return ~slots_get(row);
}

fn valid(row: u32) -> bool {
    return slots_get(row) != 0u;
}
