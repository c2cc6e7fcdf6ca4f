//! Parses the headers of a ZSTD frame and of its blocks (RFC 8878), and leaves their bit streams to
//! the GPU.

use bytemuck::{Pod, Zeroable};

use super::tables::{ALPHABETS, describe_huffman, describe_run, stream_bits};

const MAGIC: u64 = 0xfd2f_b528;
pub(in crate::parquet::decode) const MAX_BLOCK_BYTES: usize = 128 << 10;
/// The kernels hold an offset in 28 bits, and need one value that no page reaches.
const MAX_PAGE_BYTES: usize = 1 << 27;
/// The most that libzstd accepts.
const MAX_WINDOW_LOG: u64 = 31;
/// A frame with more blocks than a few and one for this many bytes would have tables that are larger
/// than its contents.
const MIN_BLOCK_BYTES: usize = 1024;
const FEW_BLOCKS: usize = 8;
/// With fewer, a stream might not fill the word that the one before it began.
const MIN_FOUR_STREAM_LITERALS: usize = 16;
const MIN_MATCH: usize = 3;
/// As in wgsl/lib/parquet/zstd.wgsl.
const SUMMARY_SLOTS: usize = 2;

/// A bit stream, by its address within the frame.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stream {
    address: u32,
    bits: u32,
}

/// A block that is not empty. A raw block has only stored literals, and a run is literals whose
/// Huffman code takes no bits.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Block {
    is_last: u32,
    /// Their address within the frame if they are stored, or else among its decoded literals.
    literals: u32,
    pub literal_count: u32,
    /// The Huffman streams of the literals, of which there are none if those are stored.
    pub stream_count: u32,
    pub sequence_count: u32,
    first_slot: u32,
    /// The words of the frame's tables at which the descriptions are.
    pub huffman_table: u32,
    pub fse_tables: [u32; 3],
    pub sequence_stream: Stream,
    pub literal_streams: [Stream; 4],
}

/// What the kernels need to know of a page's frame.
#[derive(Default)]
pub(in crate::parquet::decode) struct Frame {
    pub(super) blocks: Vec<Block>,
    pub(super) tables: Vec<u32>,
    /// The scratch that it needs: bytes for decoded literals, and slots for sequences.
    pub(super) literal_bytes: usize,
    pub(super) slots: usize,
    pub(super) bytes: usize,
}

struct Parser<'a> {
    stored: &'a [u8],
    frame: Frame,
    max_block_bytes: usize,
    /// The latest tables, which a block may use again. The FSE tables have their accuracy logs.
    huffman_table: Option<u32>,
    fse_tables: [Option<(u32, u32)>; 3],
}

/// Reads a little-endian number of up to eight bytes.
fn number(input: &mut &[u8], bytes: usize) -> Option<u64> {
    Some(input.split_off(..bytes)?.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)))
}

/// Reads the header of a frame of `bytes`, and returns the size of its window.
fn window(input: &mut &[u8], bytes: usize) -> Option<usize> {
    let (magic, descriptor) = (number(input, 4)?, number(input, 1)? as usize);
    // The low bits ask for a dictionary or a checksum, or are reserved.
    (magic == MAGIC && descriptor & 15 == 0).then_some(())?;
    let is_single_segment = descriptor & 32 != 0;
    let window = if is_single_segment {
        bytes
    } else {
        let descriptor = number(input, 1)?;
        let log = Some(10 + descriptor / 8).filter(|&log| log <= MAX_WINDOW_LOG)?;
        ((8 + descriptor % 8) << (log - 3)) as usize
    };
    let size = match [usize::from(is_single_segment), 2, 4, 8][descriptor >> 6] {
        0 => bytes as u64,
        2 => number(input, 2)? + 256,
        width => number(input, width)?,
    };
    (size == bytes as u64).then_some(window)
}

impl Frame {
    /// Parses a page that should decompress to `bytes`. `None` leaves it to libzstd, either because
    /// it is damaged, or because it is not one plain frame that the kernels can decode.
    pub fn parse(stored: &[u8], bytes: usize) -> Option<Self> {
        let mut input = Some(stored).filter(|_| bytes <= MAX_PAGE_BYTES)?;
        let mut parser = Parser {
            stored,
            frame: Frame { bytes, ..Frame::default() },
            max_block_bytes: window(&mut input, bytes)?.min(MAX_BLOCK_BYTES),
            huffman_table: None,
            fse_tables: [None; 3],
        };
        let mut unclaimed_bytes = bytes;
        for _ in 0..FEW_BLOCKS + bytes / MIN_BLOCK_BYTES {
            let header = number(&mut input, 3)? as usize;
            let block = parser.block(header >> 1 & 3, header >> 3, &mut input)?;
            // This bounds the scratch by the size of the page.
            let least = block.literal_count as usize + MIN_MATCH * block.sequence_count as usize;
            (least <= parser.max_block_bytes).then_some(())?;
            unclaimed_bytes = unclaimed_bytes.checked_sub(least)?;
            parser.frame.blocks.extend((least > 0).then_some(block));
            if header & 1 == 1 {
                parser.frame.blocks.last_mut()?.is_last = 1;
                return input.is_empty().then_some(parser.frame);
            }
        }
        None
    }
}

impl Parser<'_> {
    /// The address of a part of the frame.
    fn address(&self, part: &[u8]) -> u32 {
        (part.as_ptr().addr() - self.stored.as_ptr().addr()) as u32
    }

    fn stream(&self, part: &[u8]) -> Option<Stream> {
        Some(Stream { address: self.address(part), bits: stream_bits(part)? as u32 })
    }

    fn block(&mut self, kind: usize, size: usize, input: &mut &[u8]) -> Option<Block> {
        match kind {
            _ if size > self.max_block_bytes => None,
            0 => self.stored_literals(size, input),
            1 => self.run(size, input),
            2 => {
                let mut content = input.split_off(..size)?;
                let literals = self.literals(&mut content)?;
                self.sequences(literals, content)
            }
            _ => None,
        }
    }

    fn stored_literals(&self, count: usize, input: &mut &[u8]) -> Option<Block> {
        let literals = self.address(input.split_off(..count)?);
        Some(Block { literals, literal_count: count as u32, ..Block::default() })
    }

    fn run(&mut self, count: usize, input: &mut &[u8]) -> Option<Block> {
        let table = self.frame.tables.len() as u32;
        describe_run(*input.split_off_first()?, &mut self.frame.tables);
        Some(self.coded_literals(
            count,
            table,
            if count < MIN_FOUR_STREAM_LITERALS { 1 } else { 4 },
        ))
    }

    /// A block whose streams are still empty.
    fn coded_literals(&mut self, count: usize, huffman_table: u32, stream_count: u32) -> Block {
        let literals = self.frame.literal_bytes as u32;
        self.frame.literal_bytes += count.next_multiple_of(4);
        let literal_count = count as u32;
        Block { literals, literal_count, stream_count, huffman_table, ..Block::default() }
    }

    /// Section 3.1.1.3.1.
    fn literals(&mut self, input: &mut &[u8]) -> Option<Block> {
        let first = usize::from(*input.first()?);
        let (kind, format) = (first & 3, first >> 2 & 3);
        if kind < 2 {
            let (bytes, shift) = [(1, 3), (2, 4), (1, 3), (3, 4)][format];
            let count = number(input, bytes)? as usize >> shift;
            return if kind == 0 {
                self.stored_literals(count, input)
            } else {
                self.run(count, input)
            };
        }
        let (bytes, width) = [(3, 10), (3, 10), (4, 14), (5, 18)][format];
        let sizes = (number(input, bytes)? >> 4) as usize;
        let (count, mut content) = (sizes % (1 << width), input.split_off(..sizes >> width)?);
        if kind == 2 {
            self.huffman_table = Some(self.frame.tables.len() as u32);
            describe_huffman(&mut content, &mut self.frame.tables)?;
        }
        let (stream_count, least) =
            if format == 0 { (1, 1) } else { (4, MIN_FOUR_STREAM_LITERALS) };
        let table = self.huffman_table.filter(|_| count >= least)?;
        let mut block = self.coded_literals(count, table, stream_count as u32);
        let mut jumps = content.split_off(..2 * (stream_count - 1))?;
        for stream in &mut block.literal_streams[..stream_count] {
            let bytes = number(&mut jumps, 2).map_or(content.len(), |bytes| bytes as usize);
            *stream = self.stream(content.split_off(..bytes)?)?;
        }
        Some(block)
    }

    /// Section 3.1.1.3.2.
    fn sequences(&mut self, mut block: Block, mut input: &[u8]) -> Option<Block> {
        let count = match number(&mut input, 1)? {
            count @ ..128 => count,
            255 => number(&mut input, 2)? + 0x7f00,
            high => ((high - 128) << 8) + number(&mut input, 1)?,
        };
        if count == 0 {
            return input.is_empty().then_some(block);
        }
        let modes = number(&mut input, 1).filter(|modes| modes & 3 == 0)?;
        let mut first_state_bits = 0;
        for (kind, alphabet) in ALPHABETS.iter().enumerate() {
            let distribution = match modes >> (6 - 2 * kind) & 3 {
                0 => Some(alphabet.predefined()),
                1 => Some(alphabet.single(*input.split_off_first()?)?),
                2 => Some(alphabet.read(&mut input)?),
                _ => None,
            };
            if let Some(new) = distribution {
                self.fse_tables[kind] = Some((self.frame.tables.len() as u32, new.accuracy_log));
                alphabet.describe(&new, &mut self.frame.tables);
            }
            let (table, accuracy_log) = self.fse_tables[kind]?;
            block.fse_tables[kind] = table;
            first_state_bits += accuracy_log;
        }
        block.sequence_stream = self.stream(input).filter(|it| it.bits >= first_state_bits)?;
        (block.sequence_count, block.first_slot) = (count as u32, self.frame.slots as u32);
        self.frame.slots += SUMMARY_SLOTS + count as usize;
        Some(block)
    }
}
