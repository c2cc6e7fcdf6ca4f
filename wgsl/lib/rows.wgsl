// The common declarations of a kernel that a `Pass` runs over one span of rows. Each input `x` gets
// `x_get(row)`, `x_valid(row)` and the functions of lib/types.wgsl; a string input also gets
// `x_bytes`. src/column/form.rs sets the parameters of what an input's form leaves open.
#from "lib/types.wgsl" import load, stored, value_functions
#from "lib/heap.wgsl" import heap
#include "lib/int64.wgsl"

param rows: u32;
// The position of this span's row 0 in the whole column.
param first_row: u32;

#for c in inputs
#if c.kind == "integer"
alias ${c.name}_t = ${stored(c.bits or 64)};
// Zero for an unsigned type.
param ${c.name}_sign_bit: ${c.name}_t;

fn ${c.name}_order(value: ${c.name}_t) -> u64 { return u64(value ^ params.${c.name}_sign_bit); }
fn ${c.name}_from_order(key: u64) -> ${c.name}_t { return ${c.name}_t(key) ^ params.${c.name}_sign_bit; }
fn ${c.name}_widen(value: ${c.name}_t) -> u64 { return ${c.name}_order(value) - u64(params.${c.name}_sign_bit); }
fn ${c.name}_is_nan(value: ${c.name}_t) -> bool { return false; }
#else
${value_functions(c)}
#endif
param ${c.name}_offset: u32;
var<storage, read> ${c.name}_values: array<${c.name}_t>;

#if c.bits == 0
param ${c.name}_log_bits: u32;
param ${c.name}_mask: u64;

fn ${c.name}_get(row: u32) -> u64 {
    let at = params.${c.name}_offset + row;
    let word = ${c.name}_values[at >> (6u - params.${c.name}_log_bits)];
    return (word >> ((at << params.${c.name}_log_bits) & 63u)) & params.${c.name}_mask;
}
#else
fn ${c.name}_get(row: u32) -> ${c.name}_t {
    return ${load(c.name ~ "_values", c.bits, "params." ~ c.name ~ "_offset + row")};
}
#endif

#if c.nullable
param ${c.name}_validity_offset: u32;
var<storage, read> ${c.name}_validity: array<u32>;

#if c.optional
// All ones, or zero if the column has no bitmap. A branch would keep loads from overlapping.
param ${c.name}_validity_mask: u32;

fn ${c.name}_valid(row: u32) -> bool {
    let at = (params.${c.name}_validity_offset + row) & params.${c.name}_validity_mask;
    return (((${c.name}_validity[at / 32u] | ~params.${c.name}_validity_mask) >> (at % 32u)) & 1u) == 1u;
}
#else
fn ${c.name}_valid(row: u32) -> bool {
    return (${load(c.name ~ "_validity", 1, "params." ~ c.name ~ "_validity_offset + row")}) == 1u;
}
#endif
#else
fn ${c.name}_valid(row: u32) -> bool { return true; }
#endif

#if c.pages
${heap(c.name, c.pages)}
#endif
#endfor
