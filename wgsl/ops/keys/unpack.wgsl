// Recovers values of type `target` from `columns`, the one or two planes of their only field.
#from "lib/types.wgsl" import value_functions
#include "lib/map.wgsl"
${value_functions(target)}

// As in pack.wgsl; `constant_bits` are the key's bits below `shift`.
param shift: u32;
param least: u64;
param most: u64;
param descending: u32;
param constant_bits: u64;
// Zero, unless `target` stands for a signed integer.
param sign_bit: u64;

fn value(row: u32) -> Out {
    let field = join64(c0_get(row), ${"c1_get(row)" if columns | length == 2 else "0u"});
    let ascending = select(field, params.most - field, params.descending == 1u);
    return target_from_order((((ascending + params.least) << params.shift) | params.constant_bits) ^ params.sign_bit);
}
