// The fused form of an aggregation pass: folds the results of a formula into the groups' records. If
// `keyed`, the last result is the group; otherwise there is one.
#include "lib/program/fused.wgsl"
#include "lib/aggregate_pass.wgsl"

const IN_FLIGHT = ${formula.in_flight}u;

#for a in accumulators
param ${a.name}_at: u32;
param ${a.name}_words: u32;
// For a float sum, the exponent of bit 0; otherwise all ones to look for the least, or zero.
param ${a.name}_option: u32;
#endfor

struct Row {
    group: u32,
    values: Evaluated,
}

fn load_row(wanted: u32) -> Row {
    let values = evaluate(min(wanted, params.rows - 1u));
    let group = ${"values." ~ formula.results[-1].name ~ " - params.first_group" if keyed else "0u"};
    return Row(select(params.groups, group, wanted < params.rows), values);
}

fn accumulate_row(row: Row, thread: u32) {
    let group = row.group;
    if group >= params.groups {
        return;
    }
    let record = record_of(group, thread);
    let number = row.values.number;
#for a in accumulators
    if ${"true" if a.input is none else "row.values.v" ~ a.input ~ "_valid"} {
        let at = params.${a.name}_at;
        let words = params.${a.name}_words;
        let option = params.${a.name}_option;
#set op = a.op
#if a.input is not none
#set c = formula.results[a.input].type
        let value = row.values.v${a.input};
#endif
#include "lib/accumulate_value.wgsl"
    }
#endfor
}

// Every row is loaded before the first atomic.
fn accumulate(first: u32, thread: u32) {
#for i in range(formula.in_flight)
    let row${i} = load_row(first + ${256 * i}u);
#endfor
#for i in range(formula.in_flight)
    accumulate_row(row${i}, thread);
#endfor
}

fn merge(slot: u32, into: Record) {
#for a in accumulators
    merge_words(slot, into, params.${a.name}_at, params.${a.name}_words, ${(a.op == "sum") | lower}, ${(a.op == "count") | lower});
#endfor
}
