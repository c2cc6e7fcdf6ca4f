//! The codecs, as the host's threads run them.

use std::cell::RefCell;
use std::io::{self, Read};

use parquet::basic::CompressionCodec;
use zstd::bulk::Decompressor;

/// Before each block of Hadoop's LZ4: its length, and then its compressed length.
pub(super) const HADOOP_HEADER_BYTES: usize = 8;
const LZ4_FRAME_MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];

thread_local! {
    /// Making one takes longer than decompressing a small page.
    static ZSTD: RefCell<Decompressor<'static>> = RefCell::default();
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    None,
    Snappy,
    Lz4,
    /// Blocks as Hadoop frames them, an LZ4 frame or one bare block, depending on the writer.
    FramedLz4,
    Zstd,
    Gzip,
    Brotli,
}

impl Codec {
    pub fn of(codec: CompressionCodec) -> Option<Self> {
        Some(match codec {
            CompressionCodec::UNCOMPRESSED => Self::None,
            CompressionCodec::SNAPPY => Self::Snappy,
            CompressionCodec::LZ4_RAW => Self::Lz4,
            CompressionCodec::LZ4 => Self::FramedLz4,
            CompressionCodec::ZSTD => Self::Zstd,
            CompressionCodec::GZIP => Self::Gzip,
            CompressionCodec::BROTLI => Self::Brotli,
            CompressionCodec::LZO => return None,
        })
    }

    /// Its name among the kernels, if the GPU has it.
    pub fn on_gpu(self) -> Option<&'static str> {
        match self {
            Self::Snappy => Some("snappy"),
            Self::Lz4 => Some("lz4"),
            Self::Zstd => Some("zstd"),
            _ => None,
        }
    }

    /// The most bytes that `stored` compressed bytes can expand to.
    pub fn max_bytes(self, stored: usize) -> usize {
        stored.saturating_mul(match self {
            Self::None => 1,
            Self::Snappy => 22,
            Self::Lz4 | Self::FramedLz4 => 255,
            Self::Gzip => 1032,
            Self::Zstd | Self::Brotli => usize::MAX,
        })
    }

    /// Fills `out`, which must be exactly as long as the result.
    pub fn decompress(self, stored: &[u8], out: &mut [u8]) -> io::Result<()> {
        let written = match self {
            Self::None => (&mut &*stored).read(out)?,
            Self::Snappy => snap::raw::Decoder::new().decompress(stored, out)?,
            Self::Lz4 => lz4_flex::block::decompress_into(stored, out).map_err(io::Error::other)?,
            Self::Zstd => ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(stored, out))?,
            Self::Gzip => drain(flate2::bufread::MultiGzDecoder::new(stored), out)?,
            Self::Brotli => drain(brotli::Decompressor::new(stored, 1 << 16), out)?,
            Self::FramedLz4 if stored.starts_with(&LZ4_FRAME_MAGIC) => {
                drain(lz4_flex::frame::FrameDecoder::new(stored), out)?
            }
            Self::FramedLz4 if hadoop_blocks(stored, out).is_some() => out.len(),
            Self::FramedLz4 => return Self::Lz4.decompress(stored, out),
        };
        match written == out.len() {
            true => Ok(()),
            false => Err(io::Error::other("it is not as long as its header says")),
        }
    }
}

/// Fills `out` and reads on, since a stream's own checksum is at its end. Returns the bytes read.
fn drain(mut stream: impl Read, out: &mut [u8]) -> io::Result<usize> {
    stream.read_exact(out)?;
    Ok(out.len() + stream.read(&mut [0])?)
}

/// The two lengths that `stored` begins with.
pub(super) fn hadoop_header(stored: &[u8]) -> Option<(usize, usize)> {
    let header = u64::from_be_bytes(*stored.first_chunk()?);
    Some(((header >> 32) as usize, header as u32 as usize))
}

fn hadoop_blocks(mut stored: &[u8], mut out: &mut [u8]) -> Option<()> {
    while !out.is_empty() {
        let (bytes, compressed) = hadoop_header(stored)?;
        let block = stored.split_off(..HADOOP_HEADER_BYTES + compressed)?;
        Codec::Lz4.decompress(&block[HADOOP_HEADER_BYTES..], out.split_off_mut(..bytes)?).ok()?;
    }
    Some(())
}
