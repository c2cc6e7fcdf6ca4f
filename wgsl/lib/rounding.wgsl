// Ways to round a quotient, in the order of Rust's `Rounding`.
const TOWARDS_ZERO = 0u;
const DOWNWARDS = 1u;
const UPWARDS = 2u;
const HALVES_AWAY = 3u;
const HALVES_EVEN = 4u;

// Whether the magnitude of an inexact quotient goes up. `against_half` is the outcome of comparing
// the fraction that is cut off with one half.
fn rounds_outwards(mode: u32, negative: bool, is_odd: bool, against_half: u32) -> bool {
    let takes_half = mode == HALVES_AWAY || is_odd;
    let is_nearer = against_half == GREATER || (against_half == EQUAL && takes_half);
    return select(mode == select(UPWARDS, DOWNWARDS, negative), is_nearer, mode >= HALVES_AWAY);
}
