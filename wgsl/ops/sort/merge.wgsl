// Adds to each row's position in the merged order the rows of another sorted run that go before
// it. This run is `own_low` and `own_high`; the other is `other_low` and `other_high`, and wins ties
// if it is `earlier`. Each row makes a binary search of at most 28 steps.
#include "lib/map.wgsl"

param other_rows: u32;
param earlier: u32;

fn value(row: u32) -> u32 {
    let key = join64(own_low_get(row), own_high_get(row));
    var low = 0u;
    var high = params.other_rows;
    while low < high {
        let middle = (low + high) / 2u;
        let other = join64(other_low_get(middle), other_high_get(middle));
        if other < key || (other == key && params.earlier == 1u) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return previous(row) + low;
}
