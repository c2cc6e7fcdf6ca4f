//! The packing of columns for the bus, which a discrete card's uploads go through.

use arrow::array::{Array as _, ArrayRef, Decimal128Array, Int32Array, Int64Array};
use arrowmetal::Array;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::sync::Arc;

use crate::check::*;
use crate::child::in_child;

/// The 32-bit words in a block of the packed form.
const BLOCK_WORDS: usize = 8192;

/// Blocks in which each word of an element has its own least value and a range of 0 to 32 bits,
/// then a part of a block.
fn words(lanes: usize) -> Vec<u32> {
    let mut random = StdRng::seed_from_u64(lanes as u64);
    let mut words = Vec::new();
    for block in 0..100 {
        let range = |lane| (random.random::<u32>(), (block + 11 * lane * (block / 33)) % 33);
        let ranges: Vec<_> = (0..lanes).map(range).collect();
        for &(least, width) in ranges.iter().cycle().take(BLOCK_WORDS) {
            words.push(least.wrapping_add(random.random::<u32>().unbounded_shr(32 - width as u32)));
        }
    }
    // One outlier, after the rows that are sampled.
    words[3 * BLOCK_WORDS - 1] ^= 1 << 31;
    words.truncate(words.len() - 100);
    words
}

#[test]
fn every_width_survives_packing_whole_or_in_chunks() {
    // The limit cuts each upload into several staging buffers.
    let settings = [("ARROWMETAL_ZERO_COPY", "off"), ("ARROWMETAL_MEMORY_LIMIT", "12000000")];
    in_child(&settings, || {
        let columns: [ArrayRef; 3] = [
            Arc::new(Int32Array::from(bytemuck::pod_collect_to_vec::<_, i32>(&words(1)))),
            Arc::new(Int64Array::from(bytemuck::pod_collect_to_vec::<_, i64>(&words(2)))),
            Arc::new(Decimal128Array::from(bytemuck::pod_collect_to_vec::<_, i128>(&words(4)))),
        ];
        for column in columns {
            let cuts = [0, 1, 1, 5_000, 5_003, 70_001, column.len()];
            let chunks: Vec<_> =
                cuts.windows(2).map(|cut| column.slice(cut[0], cut[1] - cut[0])).collect();
            let chunks: Vec<_> = chunks.iter().map(AsRef::as_ref).collect();
            assert_same(Array::from_arrow(&column), &column, "a whole column");
            assert_same(Array::from_arrow_chunks(&chunks), &column, "a chunked column");
        }
    });
}
