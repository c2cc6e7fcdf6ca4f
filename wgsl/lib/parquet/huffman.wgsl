// The literals of a ZSTD block, for wgsl/parquet/zstd/entropy.wgsl. Eight threads share each of up
// to four streams, and a round gives each thread two words of literals.

const STREAM_THREADS = THREADS / 4u;
const MAX_CODE_BITS = 11u;

// The table is indexed by the next 11 bits. Two neighbours always have codes of the same length, so
// they share a word: the length, and then their two symbols.
fn build_huffman_table(thread_id: u32, description: u32) {
    let symbols = 4u * (description + MAX_CODE_BITS + 1u);
    var first_symbol = 0u;
    var first_word = 0u;
    for (var spare_bits = 0u; spare_bits <= MAX_CODE_BITS; spare_bits++) {
        let count = frames[description + spare_bits];
        let words = (count << spare_bits) / 2u;
        for (var word = thread_id; word < words; word += THREADS) {
            let at = vec2(symbols + first_symbol) + (vec2(2u * word, 2u * word + 1u) >> vec2(spare_bits));
            let pair = (vec2(frames[at.x / 4u], frames[at.y / 4u]) >> (8u * (at & vec2(3u)))) & vec2(255u);
            table[first_word + word] = (MAX_CODE_BITS - spare_bits) | (pair.x << 8u) | (pair.y << 16u);
        }
        first_symbol += count;
        first_word += words;
    }
}

// A word of the first `count` literals below the staged position `at`, up to four, and their bits.
fn literal_word(at: u32, count: u32) -> vec2<u32> {
    var window = join64(peek(at - 32u), peek(at));
    var decoded = vec2(0u);
#for i in range(4)
    let entry${i} = select(0u, table[u32(window >> 54u)], count > ${i}u);
    let symbol${i} = (entry${i} >> (8u + (u32(window >> 50u) & 8u))) & 255u;
    decoded += vec2(symbol${i} << ${8 * i}u, entry${i} & 31u);
    window <<= entry${i} & 31u;
#endfor
    return decoded;
}

fn decode_literals(thread_id: u32, page: Page, frame: Frame, block_word: u32) -> bool {
    let block = block_at(page, frame, block_word);
    build_huffman_table(thread_id, frame.tables + frames[block_word + HUFFMAN_TABLE]);
    let number = thread_id / STREAM_THREADS;
    let lane = thread_id % STREAM_THREADS;
    var stream = stream_at(page, block_word + LITERAL_STREAMS + 2u * number);
    let segment = select(block.literal_count, (block.literal_count + 3u) / 4u, block.stream_count == 4u);
    let first = min(number * segment, block.literal_count);
    let end = min(first + segment, block.literal_count);

    // The literals before a stream's first whole word are written by the stream before it.
    var out = (first + 3u) / 4u * 4u;
    let head_at = stage(stream, fetch(stream, lane, STREAM_THREADS), thread_id, STREAM_THREADS);
    let head = literal_word(head_at, min(out, end) - first);
    stream.position -= i32(head.y);
    var is_sound = out < end || stream.position == stream.floor;
    scratch[STAGED_WORDS + thread_id] = head.x;
    workgroupBarrier();
    let next_head = select(0u, scratch[STAGED_WORDS + (thread_id + STREAM_THREADS) % THREADS], number < 3u);

    for (var done = 0u; done < segment; done += 8u * STREAM_THREADS) {
        let top = stage(stream, fetch(stream, lane, STREAM_THREADS), thread_id, STREAM_THREADS);
        var at = top;
        var kept = vec2(top);
        for (var link = 0u; link < STREAM_THREADS; link++) {
#for i in range(2)
            kept[${i}] = select(kept[${i}], at, link == lane);
            at -= literal_word(at, 4u).y;
#endfor
        }
#for i in range(2)
        let address${i} = out + 8u * lane + ${4 * i}u;
        let count${i} = left(address${i}, end);
        let word${i} = literal_word(kept[${i}], count${i});
        if count${i} > 0u {
            let tail = select(0u, next_head << (8u * (count${i} % 4u)), count${i} < 4u);
            bytes[(block.literals + address${i}) / 4u] = word${i}.x | tail;
            let after = stream.position - i32(top - kept[${i}] + word${i}.y);
            is_sound = is_sound && (count${i} > 4u || after == stream.floor);
        }
#endfor
        stream.position -= i32(top - at);
        out += 8u * STREAM_THREADS;
    }
    return is_sound;
}
