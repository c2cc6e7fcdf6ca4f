// Stores the results of a formula, evaluated once a row. A subgroup takes up to 32 steps through adjacent
// rows, so loads and stores coalesce. Narrow values and bitmaps are stored a whole word at a time,
// with zeros after the last row.
#include "lib/program/fused.wgsl"
#include "lib/ballot.wgsl"

param steps: u32;
#for v in formula.results
param ${v.name}_offset: u32;
var<storage, read_write> ${v.name}_values: array<${v.type.name}_t>;
#if v.nullable
param ${v.name}_validity_offset: u32;
var<storage, read_write> ${v.name}_validity: array<u32>;
#endif
#endfor

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let steps = whole_word_steps(params.steps, lanes);
    let start = (group.x * 256u + subgroup * lanes) * steps;
#for v in formula.results
    var ${v.name}_bits = 0u;
    var ${v.name}_valid_bits = 0u;
#endfor
    for (var step = 0u; step < steps && start + step * lanes < params.rows; step += ${formula.in_flight}u) {
#for i in range(formula.in_flight)
        let results${i} = evaluate(min(start + (step + ${i}u) * lanes + lane, params.rows - 1u));
#endfor
#for i in range(formula.in_flight)
        {
            let first = (step + ${i}u) * lanes;
            let row = start + first + lane;
            let inside = row < params.rows;
#for v in formula.results
#set value = "results" ~ i ~ "." ~ v.name
#if v.nullable
            ${v.name}_valid_bits |= ballot_word_bits(subgroupBallot(inside & ${value}_valid), first, lane, lanes);
#endif
#if v.type.bits == 1
            ${v.name}_bits |= ballot_word_bits(subgroupBallot(inside & (${value} == 1u)), first, lane, lanes);
#elif v.type.bits < 32
#set per_word = 32 // v.type.bits
            var ${v.name}_word = select(0u, ${value} << (lane % ${per_word}u * ${v.type.bits}u), inside);
#for distance in [1, 2][:per_word // 2]
            ${v.name}_word |= subgroupShuffleXor(${v.name}_word, ${distance}u);
#endfor
            if inside && lane % ${per_word}u == 0u {
                ${v.name}_values[(params.${v.name}_offset + row) / ${per_word}u] = ${v.name}_word;
            }
#else
            if inside {
                ${v.name}_values[params.${v.name}_offset + row] = ${value};
            }
#endif
#endfor
        }
#endfor
    }
    if holds_word(start, steps, lane, lanes, params.rows) {
#for v in formula.results
#if v.type.bits == 1
        ${v.name}_values[(params.${v.name}_offset + start) / 32u + lane] = ${v.name}_bits;
#endif
#if v.nullable
        ${v.name}_validity[(params.${v.name}_validity_offset + start) / 32u + lane] = ${v.name}_valid_bits;
#endif
#endfor
    }
}
