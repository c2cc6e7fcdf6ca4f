// What a formula can call, in either tier: the functions of `formula.types`, each prefixed with the
// type's name, and those of `formula.libraries`. Needs lib/int64.wgsl.
#from "lib/types.wgsl" import value_functions
#include "lib/f64.wgsl"

// An atomic maximum of the complements of the rows that fail a check, which identifies the first.
#for index in range(formula.faults)
var<storage, read_write> fault${index}: atomic<u32>;
#endfor

// How two values compare. An operator is the set of outcomes that it accepts.
const LESS = 1u;
const EQUAL = 2u;
const GREATER = 4u;
const UNORDERED = 8u;

fn outcome(a: u64, b: u64) -> u32 {
    return select(select(GREATER, EQUAL, a == b), LESS, a < b);
}

#if formula.arithmetic
#include "lib/f64_usual.wgsl"
#include "lib/f64_arithmetic.wgsl"
#include "lib/f64_transcendental.wgsl"
#endif

#for t in formula.types
${value_functions(t)}

fn ${t.name}_literal(words: vec4<u32>) -> ${t.name}_t {
    return ${"words" if t.bits == 128 else "join64(words.x, words.y)" if t.bits == 64 else "words.x"};
}

fn ${t.name}_compare(a: ${t.name}_t, b: ${t.name}_t) -> u32 {
#if t.bits == 128
    let high = outcome(join64(a.z, a.w) ^ SIGN64, join64(b.z, b.w) ^ SIGN64);
    return select(high, outcome(join64(a.x, a.y), join64(b.x, b.y)), high == EQUAL);
#elif t.kind == "float"
    let zeros = ${t.name}_magnitude(a | b) == 0lu;
    let ordered = select(outcome(${t.name}_order(a), ${t.name}_order(b)), EQUAL, zeros);
    return select(ordered, UNORDERED, ${t.name}_is_nan(a) | ${t.name}_is_nan(b));
#else
    return outcome(${t.name}_order(a), ${t.name}_order(b));
#endif
}

#if t.bits == 128
fn ${t.name}_from_integer(wide: u64, negative: bool) -> vec4<u32> {
    return vec4(split64(wide), vec2(0u - u32(negative)));
}
#elif formula.arithmetic
#include ("lib/float_functions.wgsl" if t.kind == "float" else "lib/integer_functions.wgsl")
#endif
#endfor

#if formula.reads_memory
#include "lib/program/memory.wgsl"
#endif
#if formula.libraries
#include "lib/rounding.wgsl"
#endif
#for library in formula.libraries
#include "lib/formula/" ~ library ~ ".wgsl"
#endfor
