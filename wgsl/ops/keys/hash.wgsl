// Gives the rows of one span that are equal in `columns` one slot of an open-addressed table.
// A slot holds the complement of its first row, or zero, and equality reads the columns themselves.
// Writes each row's slot to `codes`. A thread sets `gave_up` rather than probe more than
// `most_probes` slots for a row or loop more than `most_steps` times in all.
#include "lib/each_row.wgsl"

param slots: u32;
param most_probes: u32;
param most_steps: u32;
// The code of this span's slot 0.
param first_slot: u32;
param table_offset: u32;
param codes_offset: u32;
var<storage, read_write> table: array<atomic<u32>>;
var<storage, read_write> codes: array<u32>;
var<storage, read_write> gave_up: atomic<u32>;

var<private> has_begun: bool;
var<private> steps_left: i32;

fn mix(hash: u32, word: u32) -> u32 {
    var mixed = (hash ^ word) * 0x9e3779b1u;
    mixed = (mixed ^ (mixed >> 15u)) * 0x85ebca6bu;
    return mixed ^ (mixed >> 13u);
}

#if columns[0].kind == "string"
// A null is a length that no string has.
fn size_of(row: u32, view: vec4<u32>) -> u32 {
    return select(0xffffffffu, view.x, c0_valid(row));
}

fn hash_of(row: u32) -> u32 {
    let view = c0_get(row);
    var hash = mix(0u, size_of(row, view));
    for (var at = 0u; c0_valid(row) && at < view.x && steps_left > 0; at += 4u) {
        hash = mix(hash, c0_bytes(view, at));
        steps_left--;
    }
    return hash;
}

fn equal(row: u32, other: u32) -> bool {
    let a = c0_get(row);
    let b = c0_get(other);
    var same = size_of(row, a) == size_of(other, b);
    for (var at = 0u; same && c0_valid(row) && at < a.x && steps_left > 0; at += 4u) {
        same = c0_bytes(a, at) == c0_bytes(b, at);
        steps_left--;
    }
    return same;
}
#else
fn hash_of(row: u32) -> u32 {
    var hash = 0u;
#for c in columns
    hash = mix(hash, ${c.name}_get(row));
#endfor
    return hash;
}

fn equal(row: u32, other: u32) -> bool {
    var same = true;
#for c in columns
    same &= ${c.name}_get(row) == ${c.name}_get(other);
#endfor
    return same;
}
#endif

fn visit(row: u32) {
    // At a thread's first row, set its budget of steps. It is zero if another thread has given up,
    // which ends the launch early.
    if !has_begun {
        has_begun = true;
        steps_left = select(i32(params.most_steps), 0, atomicLoad(&gave_up) != 0u);
    }
    if steps_left <= 0 {
        return;
    }
    let row_complement = ~(params.first_row + row);
    var slot = u32((u64(hash_of(row) * 0xc2b2ae35u) * u64(params.slots)) >> 32u);
    var placed = false;
    for (var probe = 0u; !placed && probe < params.most_probes && steps_left > 0; probe++) {
        // This step, and the one that ends the loop in `equal`.
        steps_left -= 2;
        let at = params.table_offset + slot;
        var held = atomicLoad(&table[at]);
        if held == 0u {
            let claim = atomicCompareExchangeWeak(&table[at], 0u, row_complement);
            placed = claim.exchanged;
            held = claim.old_value;
        }
        // A spurious failure leaves zero here, and the slot is tried again.
        if held != 0u {
            placed = equal(row, ~held - params.first_row);
            if !placed {
                slot = select(slot + 1u, 0u, slot + 1u == params.slots);
            } else if row_complement > held {
                atomicMax(&table[at], row_complement);
            }
        }
    }
    if !placed || steps_left <= 0 {
        steps_left = 0;
        atomicStore(&gave_up, 1u);
    }
    codes[params.codes_offset + row] = params.first_slot + slot;
}
