// Turns the ballots of a subgroup that steps through at most `32 * lanes` rows into one word a lane.

// The rows that each thread takes: those `wanted`, but enough for a subgroup to fill a word.
fn whole_word_steps(wanted: u32, lanes: u32) -> u32 {
    return max(wanted, 32u >> countTrailingZeros(lanes));
}

// Whether this lane has a word of the bitmap of a subgroup that has taken `steps` from row `start`.
fn holds_word(start: u32, steps: u32, lane: u32, lanes: u32, rows: u32) -> bool {
    return 32u * lane < steps * lanes && start + 32u * lane < rows;
}

// The part of a ballot over rows `first..first + lanes` that falls in rows `32 * lane..` + 32.
fn ballot_word_bits(ballot: vec4<u32>, first: u32, lane: u32, lanes: u32) -> u32 {
    if lanes <= 32u {
        return select(0u, ballot.x << (first % 32u), first / 32u == lane);
    }
    let index = lane - first / 32u;
    let pair = select(ballot.zw, ballot.xy, index < 2u);
    return select(0u, select(pair.y, pair.x, index % 2u == 0u), index < lanes / 32u);
}
