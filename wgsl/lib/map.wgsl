// The entry point of every element-wise kernel. The kernel defines `value(row) -> Out`, and
// `valid(row) -> bool` if its output is nullable; a Boolean value is 0 or 1. `previous(row)` and
// `previous_valid(row)` read what the output held before.
//
// A thread evaluates at most 32 rows, so a row may loop about 1,500 times within the software adapter's cap.
// Narrow values and bitmaps are stored a whole word at a time, with zeros after the last row.
#from "lib/types.wgsl" import load, stored
#include "lib/rows.wgsl"
#include "lib/ballot.wgsl"

alias Out = ${stored(out.bits)};

param steps: u32;
param out_offset: u32;
var<storage, read_write> out_values: array<Out>;

fn previous(row: u32) -> Out {
    return ${load("out_values", out.bits, "params.out_offset + row")};
}

// Packs `predicate(row)` into `buffer`. Lanes evaluate adjacent rows, so their loads coalesce, and
// each lane keeps the one word of the ballots that it will store.
#macro store_bits(name, predicate, buffer, offset)
fn ${name}(start: u32, steps: u32, lane: u32, lanes: u32) {
    var word = 0u;
    for (var step = 0u; step < steps && start + step * lanes < params.rows; step += 4u) {
#for i in range(4)
        let row${i} = start + (step + ${i}u) * lanes + lane;
        let bit${i} = bool(${predicate}(min(row${i}, params.rows - 1u)));
#endfor
#for i in range(4)
        word |= ballot_word_bits(subgroupBallot(bit${i} & (row${i} < params.rows)), (step + ${i}u) * lanes, lane, lanes);
#endfor
    }
    if holds_word(start, steps, lane, lanes, params.rows) {
        ${buffer}[(params.${offset} + start) / 32u + lane] = word;
    }
}
#endmacro

#if out.bits == 1
${store_bits("store_values", "value", "out_values", "out_offset")}
#else
#set per_word = [32 // out.bits, 1] | max
fn word_at(first: u32) -> Out {
    var word = value(min(first, params.rows - 1u));
#for i in range(1, per_word)
    if first + ${i}u < params.rows {
        word |= value(first + ${i}u) << ${i * out.bits}u;
    }
#endfor
    return word;
}

fn store_words(tile: u32, steps: u32, thread: u32) {
    const STEP = ${256 * per_word}u;
    let end = min(params.rows, tile + 256u * steps);
    // Four loads are in flight before the first store.
    for (var first = tile + thread * ${per_word}u; first < end; first += 4u * STEP) {
#for i in range(4)
        let word${i} = word_at(first + ${i}u * STEP);
#endfor
#for i in range(4)
        if first + ${i}u * STEP < end {
            out_values[(params.out_offset + first + ${i}u * STEP) / ${per_word}u] = word${i};
        }
#endfor
    }
}
#endif

#if out.nullable
param out_validity_offset: u32;
var<storage, read_write> out_validity: array<u32>;

fn previous_valid(row: u32) -> bool {
    return (${load("out_validity", 1, "params.out_validity_offset + row")}) == 1u;
}

${store_bits("store_validity", "valid", "out_validity", "out_validity_offset")}
#endif

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let steps = whole_word_steps(params.steps, lanes);
    let tile = group.x * 256u * steps;
#if out.nullable
    store_validity(tile + subgroup * lanes * steps, steps, lane, lanes);
#endif
#if out.bits == 1
    store_values(tile + subgroup * lanes * steps, steps, lane, lanes);
#else
    store_words(tile, steps, subgroup * lanes + lane);
#endif
}
