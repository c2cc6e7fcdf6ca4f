// One expression over `columns`, for each row. src/expr/generate.rs writes `body` from the functions
// of its `types`, each prefixed with the type's name. Literals and comparison operators are
// parameters, so they compile nothing new. One function loops at most 191 times.
#from "lib/types.wgsl" import value_functions
#include "lib/map.wgsl"

#for index in range(constants)
param k${index}: vec4<u32>;
#endfor

// Raised to the complement of the first row that fails a check.
var<storage, read_write> error: atomic<u32>;

fn fail_if(failed: bool, row: u32) {
    if failed {
        atomicMax(&error, ~(params.first_row + row));
    }
}

// How two values compare. An operator is the set of outcomes that it accepts.
const LESS = 1u;
const EQUAL = 2u;
const GREATER = 4u;
const UNORDERED = 8u;

fn outcome(a: u64, b: u64) -> u32 {
    return select(select(GREATER, EQUAL, a == b), LESS, a < b);
}

#if arithmetic
#include "lib/f64.wgsl"
#include "lib/f64_arithmetic.wgsl"
#include "lib/f64_transcendental.wgsl"
#endif

#for t in types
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

#if arithmetic and t.bits <= 64
#include ("lib/float_functions.wgsl" if t.kind == "float" else "lib/integer_functions.wgsl")
#endif
#endfor

struct Evaluated {
    value: Out,
    valid: bool,
}

fn evaluate(row: u32) -> Evaluated {
${body}
}

fn value(row: u32) -> Out {
    return evaluate(row).value;
}

fn valid(row: u32) -> bool {
    return evaluate(row).valid;
}
