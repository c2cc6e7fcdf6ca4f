// Turns each group's record in `table` into one aggregate. The accumulator is `words` long from word
// `at`.
#from "lib/types.wgsl" import value_functions
#from "lib/program/dynamic_types.wgsl" import type_setter
#include "lib/map.wgsl"

param stride: u32;
param at: u32;
param words: u32;
// As in update.wgsl.
param option: u32;
// A word that is zero only if the group is null. For a mean, it is the count.
param valid_at: u32;
var<storage, read> table: array<u32>;

fn word_of(row: u32, at: u32) -> u32 {
    return table[row * params.stride + at];
}

// The accumulator's lowest words, as many as the output has.
fn low_words(row: u32) -> vec4<u32> {
    var words = vec4(0u);
#for word in range([out.bits // 32, 1] | max)
    words[${word}] = word_of(row, params.at + ${word}u);
#endfor
    return words;
}

fn valid(row: u32) -> bool {
    return word_of(row, params.valid_at) != 0u;
}

#if op == "count"
fn value(row: u32) -> u64 {
    return u64(word_of(row, params.at));
}

#elif op == "row"
fn value(row: u32) -> u32 {
    let stored = word_of(row, params.at);
    return select(stored - 1u, ~stored, params.option != 0u);
}

#elif op == "extreme" and out.bits == 128
fn value(row: u32) -> Out {
    return low_words(row) ^ vec4(params.option) ^ vec4(0u, 0u, 0u, 0x80000000u);
}

#elif op == "extreme"
${value_functions(source)}
${type_setter(source, false)}
param source_type: u32;

fn value(row: u32) -> Out {
    source_is(params.source_type);
    let key = low_words(row) ^ vec4(params.option);
    return Out(source_from_order(join64(key.x, key.y) & source_MASK));
}

#elif op == "sum" and out.bits == 128
// Raised if a sum is `limit` or more in magnitude.
var<storage, read_write> error: atomic<u32>;
param limit: vec4<u32>;

fn value(row: u32) -> vec4<u32> {
    var words: array<u32, 5>;
    for (var word = 0u; word < 5u; word++) {
        let top = word_of(row, params.at + min(word, params.words - 1u));
        words[word] = select(sign_fill(top), top, word < params.words);
    }
    let sum = vec4(words[0], words[1], words[2], words[3]);
    let size = select(sum, negate128(sum), words[4] != 0u);
    let high = join64(size.z, size.w);
    let limit = join64(params.limit.z, params.limit.w);
    let low_reaches = join64(size.x, size.y) >= join64(params.limit.x, params.limit.y);
    if words[4] != sign_fill(sum.w) || high > limit || (high == limit && low_reaches) {
        atomicStore(&error, 1u);
    }
    return sum;
}

#elif op == "sum"
fn value(row: u32) -> u64 {
    let words = low_words(row);
    return join64(words.x, words.y);
}

#else
#include "lib/f64.wgsl"
#include "lib/limbs.wgsl"

// Where the two words that record infinities are, or past `stride` if the column has none.
param infinities_at: u32;
// What a mean is then divided by: a decimal's power of ten, or 1.
param divisor: u64;
param is_signed: u32;

// The sum divided by 2^shift, and then rounded.
fn rounded_sum(row: u32, shift: i32) -> u64 {
    var sum = limbs_to_f64(row, params.at, params.words, params.is_signed == 1u, bitcast<i32>(params.option) - shift);
    if params.infinities_at < params.stride {
        let positive = word_of(row, params.infinities_at) != 0u;
        let negative = word_of(row, params.infinities_at + 1u) != 0u;
        if positive || negative {
            sum = select((u64(negative) << 63u) | F64_INFINITY, F64_NAN, positive && negative);
        }
    }
    return sum;
}

fn value(row: u32) -> u64 {
    var sum = rounded_sum(row, 0);
#if op == "mean"
    var count = f64_from_u64(u64(word_of(row, params.valid_at)));
    // A mean is in range even if its sum is not. There are under 2^32 values, so that much less of
    // the sum is in range too, and dividing both by a power of two changes no digit.
    if (sum & ~SIGN64) == F64_INFINITY {
        sum = rounded_sum(row, 32);
        count -= ${32 * 2 ** 52}lu;
    }
    let mean = f64_div(sum, count);
    if params.divisor == F64_ONE {
        return mean;
    }
    return f64_div(mean, params.divisor);
#else
    return sum;
#endif
}
#endif
