// The probe phase of a hash join. Looks the result of a formula up in the hashed `slots` of one
// span of `keys`, which begins at row `keys_first`. Writes what the key's slot holds, or zero; what
// an earlier span found stays.
#include "lib/program/operands.wgsl"
#include "lib/each_row.wgsl"
#include "lib/slots.wgsl"

param keys_first: u32;
param out_offset: u32;
var<storage, read> slots: array<u32>;
var<storage, read_write> out_values: array<u32>;

fn visit(row: u32) {
    if params.keys_first > 0u && out_values[params.out_offset + row] != 0u {
        return;
    }
    let probe_key = evaluate(row);
    var found = 0u;
    var slot = home_slot(probe_key.v0);
    for (var probe = 0u; probe_key.v0_valid && probe < MAX_PROBES; probe++) {
        let held = slots[slot];
        if held == 0u || keys_get(~held - params.keys_first) == probe_key.v0 {
            found = held;
            break;
        }
        slot = next_slot(slot);
    }
    out_values[params.out_offset + row] = found;
}
