// The form of an aggregation pass that serves any query: its group ids and inputs are stored columns,
// and its accumulators are parameters. A thread loads four rows of an input, and folds them into each
// accumulator of that input.
#from "lib/types.wgsl" import value_functions
#from "lib/program/dynamic_types.wgsl" import type_setter
#include "lib/int64.wgsl"
#include "lib/f64.wgsl"
#include "lib/program/slots.wgsl"
#set round = "params.round"
#include "lib/aggregate_pass.wgsl"
#set each = range(slots.rows)

const IN_FLIGHT = ROWS;

param rows: u32;
param first_row: u32;
param round: u32;
param ids: vec4<u32>;
param accumulator_count: u32;
// Two entries for each: its first word, its words, its option and its flags; then its input's column.
// The flags are a byte for its case, one that is set if it has another input than the accumulator
// before it, and two for the input's type.
param accumulators: array<vec4<u32>, ${2 * max_accumulators}>;

#for c in types
${value_functions(c)}
#if c.dynamic is defined
${type_setter(c, false)}
#endif
#endfor

fn accumulate(first: u32, thread: u32) {
    var rows_at: array<u32, ROWS>;
#for i in each
    rows_at[${i}] = min(first + ${256 * i}u, params.rows - 1u);
#endfor
    let ids = load_column(params.ids, rows_at);
    var taken = 0u;
#for i in each
    let group${i} = as32(ids.values[${i}]) - params.first_group;
    var record${i}: Record;
    if first + ${256 * i}u < params.rows && group${i} < params.groups {
        record${i} = record_of(group${i}, thread);
        taken |= ${2 ** i}u;
    }
#endfor
    var input: Rows;
    for (var index = 0u; taken != 0u && index < params.accumulator_count; index++) {
        let accumulator = params.accumulators[2u * index];
        let at = accumulator.x;
        let words = accumulator.y;
        let option = accumulator.z;
        if byte_of(accumulator.w, 1u) != 0u {
            input = load_column(params.accumulators[2u * index + 1u], rows_at);
            input.valid &= taken;
        }
        switch byte_of(accumulator.w, 0u) {
#for case in cases
#set op = case.op
#set c = types[case.type]
            case ${loop.index0}u: {
#if c.dynamic is defined
                ${c.name}_is(accumulator.w >> 16u);
#endif
#for i in each
                if is_valid(input, ${i}u) {
                    let record = record${i};
                    let group = group${i};
                    let number = params.first_row + rows_at[${i}];
                    let value = as${c.bits}(input.values[${i}]);
#include "lib/accumulate_value.wgsl"
                }
#endfor
            }
#endfor
            default: {}
        }
    }
}

fn merge(slot: u32, into: Record) {
    for (var index = 0u; index < params.accumulator_count; index++) {
        let accumulator = params.accumulators[2u * index];
        let bit = 1u << byte_of(accumulator.w, 0u);
#for op in ["sum", "count"]
        var ${op}_cases = 0u;
#for case in cases
#if case.op == op
        ${op}_cases |= ${2 ** loop.index0}u;
#endif
#endfor
#endfor
        merge_words(slot, into, accumulator.x, accumulator.y, (bit & sum_cases) != 0u, (bit & count_cases) != 0u);
    }
}
