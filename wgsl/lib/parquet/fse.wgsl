// The sequences of a ZSTD block, for wgsl/parquet/zstd/entropy.wgsl. A round follows the three FSE
// states through 32 sequences. Each thread then reads the extra bits of one, and a scan gives it its
// place and resolves its repeat offsets. Vectors hold literal length, offset and match length.

// A state is an index of `table`, and these are the first of each kind.
const FIRST_STATES = vec3(0u, 1024u, 512u);
// No table has more symbols.
const MAX_SYMBOLS = 53u;

// A description is a word with the accuracy log and the number of symbols, and then those symbols,
// as src/parquet/decode/zstd/tables.rs writes them.
fn accuracy_log(description: u32) -> u32 {
    return frames[description] & 255u;
}

fn state_count(symbol: u32) -> u32 {
    return symbol & 1023u;
}

// From its lowest bit, an entry has 5 bits for the number of bits of the next state, 7 for the
// number of extra bits, and 9 for the symbol. The rest is the next state without those bits. So one
// sum of three entries has both totals.
fn build_fse_table(kind: u32, description: u32) {
    let first = FIRST_STATES[kind];
    let log = accuracy_log(description);
    let size = 1u << log;
    let symbols = description + 1u;
    let counters = kind * MAX_SYMBOLS;
    var spread_cells = size;
    for (var symbol = 0u; symbol < frames[description] / 256u; symbol++) {
        let count = state_count(frames[symbols + symbol]);
        scratch[counters + symbol] = max(count, 1u);
        if count == 0u {
            spread_cells--;
            table[first + spread_cells] = symbol;
        }
    }
    var next_symbol = 0u;
    var remaining = 0u;
    for (var turn = 0u; turn < size; turn++) {
        let cell = (turn * (size / 2u + size / 8u + 3u)) & (size - 1u);
        if cell < spread_cells {
            for (; remaining == 0u && next_symbol < MAX_SYMBOLS; next_symbol++) {
                remaining = state_count(frames[symbols + next_symbol]);
            }
            table[first + cell] = next_symbol - 1u;
            remaining--;
        }
    }
    for (var cell = first; cell < first + size; cell++) {
        let symbol = table[cell];
        let rank = scratch[counters + symbol];
        scratch[counters + symbol] = rank + 1u;
        let bits = log - firstLeadingBit(rank);
        let extra_bits = (frames[symbols + symbol] >> 10u) & 31u;
        table[cell] = bits | (extra_bits << 5u) | (symbol << 12u) | ((rank - (size >> bits) + (first >> bits)) << 21u);
    }
}

// The entry of the state that follows `entry`, whose bits are the highest of `window`.
fn next_entry(entry: u32, window: u32) -> u32 {
    return table[u32((join64(window, entry >> 21u) << (entry & 31u)) >> 32u)];
}

// Up to 31 staged bits below `at`.
fn read_bits(at: u32, count: u32) -> u32 {
    return (peek(at) >> 1u) >> (31u - count);
}

fn baseline(description: u32, entry: u32) -> u32 {
    return frames[description + 1u + ((entry >> 12u) & 511u)] >> 15u;
}

// What one sequence does, from its entries and the staged position of its extra bits.
fn read_sequence(descriptions: vec3<u32>, entries: vec3<u32>, at: u32) -> Progress {
    let extra = (entries >> vec3(5u)) & vec3(31u);
    let value = (1u << extra.y) + read_bits(at, extra.y);
    let copied = baseline(descriptions.z, entries.z) + read_bits(at - extra.y, extra.z);
    let literals = baseline(descriptions.x, entries.x) + read_bits(at - extra.y - extra.z, extra.x);
    let repeat = value - u32(literals > 0u);
    var repeats = vec3(min(value - 3u, TAG - 1u), INHERITED.xy);
    if value <= 3u {
        repeats.x = select(TAG * repeat + INHERITED.x, INHERITED.x - 1u, repeat == 3u);
        repeats.y = select(INHERITED.x, INHERITED.y, repeat == 0u);
        repeats.z = select(INHERITED.y, INHERITED.z, repeat <= 1u);
    }
    return Progress(literals + copied, literals, repeats);
}

fn followed_by(earlier: Progress, later: Progress) -> Progress {
    return Progress(earlier.written + later.written, earlier.literals + later.literals, resolve_all(later.repeats, earlier.repeats));
}

// Shows each thread the progress of thread `other`. Every thread must call it.
fn exchange(thread_id: u32, progress: Progress, other: u32) -> Progress {
    workgroupBarrier();
#for field in ["written", "literals", "repeats.x", "repeats.y", "repeats.z"]
    scratch[${loop.index0}u * THREADS + thread_id] = progress.${field};
#endfor
    workgroupBarrier();
    let repeats = vec3(scratch[2u * THREADS + other], scratch[3u * THREADS + other], scratch[4u * THREADS + other]);
    return Progress(scratch[other], scratch[THREADS + other], repeats);
}

fn decode_sequences(thread_id: u32, page: Page, frame: Frame, block_word: u32) -> bool {
    let block = block_at(page, frame, block_word);
    let at_tables = block_word + FSE_TABLES;
    let descriptions = frame.tables + vec3(frames[at_tables], frames[at_tables + 1u], frames[at_tables + 2u]);
    if thread_id < 3u {
        build_fse_table(thread_id, frame.tables + frames[at_tables + thread_id]);
    }
    workgroupBarrier();
    var stream = stream_at(page, block_word + SEQUENCE_STREAM);
    var entries: vec3<u32>;
#for i in range(3)
    stream.position -= i32(accuracy_log(descriptions[${i}]));
    entries[${i}] = table[FIRST_STATES[${i}] + load_bits(4u * stream.first_word, u64(stream.position), accuracy_log(descriptions[${i}]))];
#endfor

    var total = Progress(0u, 0u, INHERITED);
    var is_spent = true;
    var words = fetch(stream, thread_id, THREADS);
    for (var done = 0u; done < block.sequence_count && total.written <= MAX_BLOCK_BYTES; done += THREADS) {
        // A sequence takes at most 89 bits, so the staged words cover a round.
        let top = stage(stream, words, thread_id, THREADS);
        var at = top;
        var kept = vec4(entries, at);
        for (var link = 0u; link < THREADS; link += 8u) {
#for i in range(8)
            {
                kept = select(kept, vec4(entries, at), thread_id - link == ${i}u);
                let sum = entries.x + entries.y + entries.z;
                at -= (sum >> 5u) & 127u;
                let window = peek(at);
                at -= sum & 31u;
                let after_literals = window << (entries.x & 31u);
                let after_match = after_literals << (entries.z & 31u);
                entries = vec3(next_entry(entries.x, window), next_entry(entries.y, after_match), next_entry(entries.z, after_literals));
            }
#endfor
        }
        let index = done + thread_id;
        // No states follow the last sequence.
        if index + 1u == block.sequence_count {
            let extra_bits = ((kept.x + kept.y + kept.z) >> 5u) & 127u;
            is_spent = stream.position - i32(top - kept.w + extra_bits) == stream.floor;
        }
        stream.position -= i32(top - at);
        words = fetch(stream, thread_id, THREADS);

        var progress = Progress(0u, 0u, INHERITED);
        if index < block.sequence_count {
            progress = read_sequence(descriptions, kept.xyz, kept.w);
        }
#for reach in [1, 2, 4, 8, 16]
        let earlier${reach} = exchange(thread_id, progress, (thread_id - ${reach}u) % THREADS);
        if thread_id >= ${reach}u {
            progress = followed_by(earlier${reach}, progress);
        }
#endfor
        progress = followed_by(total, progress);
        if index < block.sequence_count {
            slots[block.slots + SUMMARY_SLOTS + index] = pack_sequence(progress);
        }
        total = exchange(thread_id, progress, THREADS - 1u);
    }
    let size = total.written + left(total.literals, block.literal_count);
    let fits = total.literals <= block.literal_count && size <= MAX_BLOCK_BYTES;
    if thread_id == 0u {
        slots[block.slots] = vec2(select(0xffffffffu, size, fits), total.repeats.x);
        slots[block.slots + 1u] = total.repeats.yz;
    }
    return fits && is_spent;
}
