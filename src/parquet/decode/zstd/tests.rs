//! The kernels beside libzstd, on its own frames, on handmade ones, and on damaged ones.

use std::iter::repeat_n;

use ::zstd::bulk::{Compressor, compress};
use ::zstd::zstd_safe::CParameter;

use super::*;
use crate::error::Error;
use crate::gpu::overrides::noise;
use crate::gpu::{self, ErrorWord};
use crate::parquet::codec::Codec;
use crate::parquet::decode::table::{Entry, fault};

/// Fills the gaps between pages, and the bodies until they are written.
const UNTOUCHED: u8 = 0xa5;

/// A frame, and the length that its page claims.
type Page = (Vec<u8>, usize);

fn by_libzstd((stored, bytes): &Page) -> Option<Vec<u8>> {
    let mut plain = vec![0; *bytes];
    Codec::Zstd.decompress(stored, &mut plain).ok().map(|()| plain)
}

/// The bodies of pages at addresses of every alignment, and whether the kernels reported damage.
/// Checks that they wrote nothing between the pages.
fn by_gpu(pages: &[Page]) -> (Vec<Vec<u8>>, bool) {
    let parse = |(stored, bytes): &Page| Frame::parse(stored, *bytes).expect("it suits the GPU");
    let frames: Vec<_> = pages.iter().map(parse).collect();
    // The first is a page that the GPU does not decompress.
    let frames: Vec<_> = [None].into_iter().chain(frames.iter().map(Some)).collect();
    let (mut sent, mut entries) = (Vec::new(), vec![Entry { end: 16, ..Entry::default() }]);
    for (at, (stored, bytes)) in pages.iter().enumerate() {
        let source = sent.len() + 16 + at % 4;
        let start = (source + stored.len()).next_multiple_of(16);
        sent.resize((start + bytes + 16).next_multiple_of(16), UNTOUCHED);
        sent[source..][..stored.len()].copy_from_slice(stored);
        let [source, source_end, start, end] =
            [source, source + stored.len(), start, start + bytes].map(|at| at as u32);
        entries.push(Entry { source, source_end, start, end, ..Entry::default() });
    }
    let run = || {
        let (literal_bytes, slots) = scratch(&frames);
        let error = ErrorWord::new(|word| Error::Corrupt(fault(word).1.into()))?;
        let kernels = Kernels::new(sent.len() + literal_bytes, entries.len(), slots, error)?;
        kernels.pages.write(&[bytemuck::cast_slice(&entries)])?;
        kernels.bytes.write(&[&sent])?;
        let frames = Frames::upload(&frames, sent.len())?;
        frames.decode(&kernels)?;
        frames.execute(&kernels)?;
        let error = gpu::wait().err();
        Ok((gpu::read::<u8>(&kernels.bytes, sent.len())?, error))
    };
    let (mut found, error) = gpu::batch(run).unwrap();
    let body = |entry: &Entry| {
        let (start, end) = (entry.start as usize, entry.end as usize);
        let body = found[start..end].to_vec();
        found[start..end.next_multiple_of(4)].fill(UNTOUCHED);
        body
    };
    let bodies = entries[1..].iter().map(body).collect();
    assert!(found == sent, "a kernel wrote outside its page");
    let damage = Error::Corrupt("a page does not decompress".into());
    (bodies, error.inspect(|error| assert_eq!(*error, damage)).is_some())
}

fn assert_as_by_libzstd(pages: &[Page]) {
    let (bodies, is_damaged) = by_gpu(pages);
    for (at, (page, body)) in pages.iter().zip(bodies).enumerate() {
        let expected = by_libzstd(page).expect("the frame is sound");
        let wrong = body.iter().zip(&expected).position(|(found, expected)| found != expected);
        assert_eq!(wrong, None, "page {at}");
    }
    assert!(!is_damaged);
}

/// Contents that between them make libzstd use each kind of block, literal and table.
fn contents(bytes: usize) -> Vec<Vec<u8>> {
    let first = |all: &mut dyn Iterator<Item = u8>| all.take(bytes).collect::<Vec<_>>();
    let random = |seed: usize| (seed..).map(noise);
    let word = |number: u32| format!("{:x} ", noise(number as usize % 900) >> (number % 24));
    let stretch = |number: u32| {
        let (length, seed) = (1 + (noise(number as usize) >> 17 >> (number % 15)), number % 5);
        let period = [1, 3, 700, 5000, usize::MAX][number as usize / 5 % 5];
        (0..length as usize).map(move |at| (noise(at % period + seed as usize) >> 9) as u8)
    };
    vec![
        first(&mut random(0).flat_map(|number| u64::from(number >> 12).to_le_bytes())),
        first(&mut (0_u64..).flat_map(u64::to_le_bytes)),
        first(&mut random(1).flat_map(|number| (number % 11).to_le_bytes())),
        first(&mut random(2).flat_map(|number| word(number).into_bytes())),
        first(&mut random(3).map(|number| (number >> 24 & number >> 16) as u8)),
        first(&mut random(4).map(|number| (number >> 8).trailing_zeros() as u8)),
        first(&mut random(5).map(|number| (number >> 11) as u8)),
        first(&mut random(6).flat_map(stretch)),
        vec![7; bytes],
    ]
}

fn compressed(plain: &[u8], level: i32) -> Page {
    (compress(plain, level).unwrap(), plain.len())
}

#[test]
fn every_level_comes_out_as_by_libzstd() {
    let _alone = gpu::TEST_TURN.lock();
    let (short, long) = (contents(20_001), contents(280_003));
    for level in [-5].into_iter().chain(1..=19) {
        let long = &long[level as usize % long.len()];
        let pages = short.iter().chain([long]).map(|plain| compressed(plain, level));
        assert_as_by_libzstd(&pages.collect::<Vec<_>>());
    }
}

#[test]
fn short_pages_of_every_length_come_out_as_by_libzstd() {
    let _alone = gpu::TEST_TURN.lock();
    let lengths = (1..40).chain((40..1300).step_by(37)).chain(4090..4100);
    let pages = lengths.flat_map(contents).map(|plain| compressed(&plain, 3));
    assert_as_by_libzstd(&pages.collect::<Vec<_>>());
}

#[test]
fn blocks_inherit_tables_and_offsets() {
    let _alone = gpu::TEST_TURN.lock();
    let mut pages = Vec::new();
    for (level, window_log) in [(1, 10), (6, 11), (17, 12)] {
        let mut compressor = Compressor::new(level).unwrap();
        compressor.set_parameter(CParameter::WindowLog(window_log)).unwrap();
        compressor.set_parameter(CParameter::ContentSizeFlag(level == 6)).unwrap();
        let page = |plain: Vec<u8>| (compressor.compress(&plain).unwrap(), plain.len());
        pages.extend(contents(40_000).into_iter().map(page));
    }
    let frames: Vec<_> = pages.iter().flat_map(|page| Frame::parse(&page.0, page.1)).collect();
    let pairs = || frames.iter().flat_map(|frame| frame.blocks.array_windows());
    assert!(pairs().any(|[a, b]| b.stream_count * a.stream_count > 0 && a.huffman_table == b.huffman_table));
    assert!(
        pairs()
            .any(|[a, b]| b.sequence_count * a.sequence_count > 0 && a.fse_tables == b.fse_tables)
    );
    assert_as_by_libzstd(&pages);
}

/// A frame of blocks, each with its kind, its size if that is not its length, and its content.
fn handmade(blocks: &[(usize, Option<usize>, Vec<u8>)], bytes: usize) -> Page {
    let mut stored = vec![0x28, 0xb5, 0x2f, 0xfd, 0, 10 << 3];
    for (at, (kind, size, content)) in blocks.iter().enumerate() {
        let header = size.unwrap_or(content.len()) << 3 | kind << 1;
        stored.extend(&(header + usize::from(at + 1 == blocks.len())).to_le_bytes()[..3]);
        stored.extend(content);
    }
    (stored, bytes)
}

/// A block of `literals` alike, and of `count` sequences that all have these codes and take their
/// extra bits from `stream`.
fn runs(
    literals: usize,
    count: usize,
    codes: [u8; 3],
    stream: &[u8],
) -> (usize, Option<usize>, Vec<u8>) {
    let mut content = (literals << 4 | 0b1101).to_le_bytes()[..3].to_vec();
    content.push(b'x');
    content.extend(match count.checked_sub(0x7f00) {
        Some(rest) => vec![255, rest as u8, (rest >> 8) as u8],
        None => vec![128 + (count >> 8) as u8, count as u8],
    });
    content.extend([0b0101_0100].iter().chain(&codes).chain(stream));
    (2, None, content)
}

fn raw(bytes: usize) -> (usize, Option<usize>, Vec<u8>) {
    (0, None, (0..bytes).map(|at| (noise(at) >> 9) as u8).collect())
}

#[test]
fn what_libzstd_seldom_writes_comes_out_as_by_libzstd() {
    let _alone = gpu::TEST_TURN.lock();
    let random = |bytes: usize| raw(bytes).2.into_iter().chain([1]).collect::<Vec<_>>();
    let ones: Vec<_> = repeat_n(255, 8).chain([1]).collect();
    let offset_of_500 = runs(1, 1, [1, 8, 0], &[247, 1]);
    assert_as_by_libzstd(&[
        handmade(&[raw(0), (1, Some(5), vec![9]), raw(3), (1, Some(0), vec![9]), raw(0)], 8),
        // The most sequences that a block holds, which swap two repeat offsets.
        handmade(&[raw(9), runs(2, 43_690, [0, 0, 0], &[1])], 9 + MAX_BLOCK_BYTES),
        // The second and third repeat offsets at random, between runs of literals.
        handmade(&[raw(9), runs(817, 800, [1, 1, 2], &random(100))], 9 + 817 + 4000),
        // Each offset is one less than the last, also across blocks.
        handmade(
            &[
                raw(600),
                offset_of_500,
                runs(0, 64, [0, 1, 1], &ones),
                raw(5),
                runs(0, 64, [0, 1, 0], &ones),
            ],
            600 + 4 + 256 + 5 + 192,
        ),
        // The longest codes of a literal and of a match.
        handmade(
            &[runs(70_000, 1, [35, 0, 0], &[5, 0, 1]), runs(1, 1, [1, 2, 52], &[9, 0, 7])],
            70_003 + 65_549,
        ),
    ]);
}

#[test]
fn damage_that_only_the_kernels_see_is_reported() {
    let _alone = gpu::TEST_TURN.lock();
    for (name, page) in [
        ("a match before the page", handmade(&[raw(3), runs(0, 1, [0, 0, 0], &[1])], 6)),
        ("a later one", handmade(&[raw(4), runs(0, 2, [0, 3, 0], &[7 | 64])], 10)),
        ("a long one", handmade(&[raw(3), runs(0, 1, [0, 0, 52], &[0, 0, 1])], 65_542)),
        ("the largest offset", handmade(&[raw(9), runs(0, 1, [0, 31, 0], &[255; 4])], 12)),
        ("an offset of zero", handmade(&[raw(9), runs(0, 1, [0, 1, 0], &[3])], 12)),
        ("too few literals", handmade(&[raw(9), runs(3, 2, [2, 0, 0], &[1])], 19)),
        ("bits that are left", handmade(&[raw(9), runs(0, 1, [0, 0, 0], &[2])], 12)),
        ("too few bits", handmade(&[raw(90), runs(0, 900, [0, 2, 0], &[1])], 2790)),
        ("a block that is too long", handmade(&[raw(9), runs(0, 4000, [0, 0, 31], &[1])], 20_000)),
        ("a page that is too short", handmade(&[raw(9), runs(0, 1, [0, 0, 1], &[1])], 12)),
        ("a page that is too long", handmade(&[raw(9), runs(0, 1, [0, 0, 1], &[1])], 14)),
    ] {
        assert_eq!(by_libzstd(&page), None, "{name}");
        assert!(by_gpu(&[page]).1, "{name}");
    }
}

#[test]
fn other_frames_are_left_to_the_host() {
    let plain = &contents(5000)[3];
    let mut compressor = Compressor::new(3).unwrap();
    compressor.include_checksum(true).unwrap();
    let (whole, skippable) = (compressed(plain, 3).0, vec![0x50, 0x2a, 0x4d, 0x18, 0, 0, 0, 0]);
    for page in [
        (compressor.compress(plain).unwrap(), 5000),
        (whole.repeat(2), 10_000),
        ([skippable, whole].concat(), 5000),
        handmade(&vec![raw(1); 50], 50),
    ] {
        assert!(Frame::parse(&page.0, page.1).is_none() && by_libzstd(&page).is_some());
    }
}

#[test]
fn a_corrupted_frame_is_refused_or_comes_out_as_by_libzstd() {
    let _alone = gpu::TEST_TURN.lock();
    let plain = [contents(300), contents(2500)].concat();
    let pages: Vec<_> = plain.iter().map(|plain| compressed(plain, 5)).collect();
    let (mut accepted, mut refused) = (Vec::new(), 0);
    for seed in 0..4000 {
        let mut page = pages[seed % pages.len()].clone();
        // Half of the changes are among the first headers.
        let at = noise(2 * seed) as usize % page.0.len().min([60, usize::MAX][seed / 32 % 2]);
        page.0[at] ^= 1 << (noise(2 * seed + 1) >> 29);
        match (Frame::parse(&page.0, page.1), by_libzstd(&page)) {
            (Some(_), None) if seed % 5 == 0 => {
                assert!(by_gpu(&[page]).1, "{seed}");
                refused += 1;
            }
            // libzstd does not always check that a Huffman stream ends where it should.
            (Some(_), Some(expected)) if seed % 5 == 0 => {
                let (bodies, is_damaged) = by_gpu(&[page]);
                assert!(is_damaged || bodies[0] == expected, "{seed}");
                accepted.push(!is_damaged);
            }
            _ => {}
        }
    }
    let decoded = accepted.iter().filter(|&&is_decoded| is_decoded).count();
    assert!(refused > 50 && decoded > 50, "{refused} {decoded} {}", accepted.len());
}
