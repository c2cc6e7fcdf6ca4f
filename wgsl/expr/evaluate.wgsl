// One Boolean expression over `columns`, for each row. src/expr/generate.rs writes `body` from the
// functions here. Literals and comparison operators are parameters, so they compile nothing new.
#include "lib/map.wgsl"

#for index in range(constants)
param k${index}: vec4<u32>;
#endfor

struct Truth {
    value: bool,
    valid: bool,
}

// How two values compare. An operator is the set of outcomes that it accepts.
const LESS = 1u;
const EQUAL = 2u;
const GREATER = 4u;
const UNORDERED = 8u;

fn outcome(a: u64, b: u64) -> u32 {
    return select(select(GREATER, EQUAL, a == b), LESS, a < b);
}

#for c in columns
fn ${c.name}_literal(words: vec4<u32>) -> ${c.name}_t {
    return ${"words" if c.bits == 128 else "join64(words.x, words.y)" if c.bits == 64 else "words.x"};
}

fn ${c.name}_compare(a: ${c.name}_t, b: ${c.name}_t) -> u32 {
#if c.bits == 128
    let high = outcome(join64(a.z, a.w) ^ SIGN64, join64(b.z, b.w) ^ SIGN64);
    return select(high, outcome(join64(a.x, a.y), join64(b.x, b.y)), high == EQUAL);
#elif c.kind == "float"
    let zeros = ${c.name}_magnitude(a | b) == 0lu;
    let ordered = select(outcome(${c.name}_order(a), ${c.name}_order(b)), EQUAL, zeros);
    return select(ordered, UNORDERED, ${c.name}_is_nan(a) | ${c.name}_is_nan(b));
#else
    return outcome(${c.name}_order(a), ${c.name}_order(b));
#endif
}
#endfor

fn logic_not(a: Truth) -> Truth {
    return Truth(!a.value, a.valid);
}

fn logic_and(a: Truth, b: Truth) -> Truth {
    return Truth(a.value && b.value, a.valid && b.valid);
}

fn logic_or(a: Truth, b: Truth) -> Truth {
    return Truth(a.value || b.value, a.valid && b.valid);
}

fn logic_or_kleene(a: Truth, b: Truth) -> Truth {
    let known_true = (a.valid & a.value) | (b.valid & b.value);
    return Truth(known_true, known_true || (a.valid && b.valid));
}

fn logic_and_kleene(a: Truth, b: Truth) -> Truth {
    return logic_not(logic_or_kleene(logic_not(a), logic_not(b)));
}

fn evaluate(row: u32) -> Truth {
${body}
}

fn value(row: u32) -> u32 {
    return u32(evaluate(row).value);
}

fn valid(row: u32) -> bool {
    return evaluate(row).valid;
}
