//! Prefix sums, by reduce-then-scan: no workgroup waits on another.

use super::{Column, Form, Kind, Pass, Physical};
use crate::error::Result;
use crate::gpu::{self, Buffer, ClosedSet, Dispatch, Frequency};

const TILE: usize = 4096;
/// Up to this many tiles, each adds up the sums of the earlier ones itself, which saves a launch.
const MAX_UNSCANNED_TILES: usize = 256;

/// The inclusive running sum of `items`, as `out_bits`-wide integers, and their total. An item is
/// a string's byte length or a signed 32-bit length (0 if null), or the number of set bits in an
/// unsigned 32-bit word. Waits for the device.
pub(crate) fn prefix_sums(items: &Column, out_bits: usize) -> Result<(Column, u64)> {
    let out = Column::new(Physical { kind: Kind::Unsigned, bits: out_bits }, items.len(), false)?;
    let count = items.values.spans().map(|rows| rows.len().div_ceil(TILE)).sum();
    let (tiles, total) = (Buffer::new(8 * count)?, Buffer::new(8)?);
    let unscanned = if count <= MAX_UNSCANNED_TILES { count } else { 0 };
    let each_tile = |out_bits: usize| -> Result<()> {
        let pass = tiles_kernel(items.physical(), out_bits).with(|kernel| {
            kernel.bind("tiles", &tiles).bind("total", &total).param("unscanned_tiles", unscanned)
        });
        let mut first_tile = 0;
        for (launch, rows) in pass.input("items", items).launches(0..items.len())? {
            let target = out.values.window(&rows);
            let launch = launch.bind("out", &target.buffer).param("out_offset", target.offset);
            launch.param("first_tile", first_tile).run(rows.len().div_ceil(TILE))?;
            first_tile += rows.len().div_ceil(TILE);
        }
        Ok(())
    };
    if count > 1 {
        each_tile(0)?;
    }
    if unscanned == 0 {
        let kernel = Dispatch::new("column/scan_totals").param("count", count);
        kernel.bind("tiles", &tiles).bind("total", &total).run(1)?;
    }
    each_tile(out_bits)?;
    Ok((out, gpu::read::<u64>(&total, 1)?[0]))
}

/// With `out_bits` of zero, it writes only the sum of each tile.
fn tiles_kernel(items: Physical, out_bits: usize) -> Pass {
    Pass::new(Dispatch::new("column/scan_tiles").define("out_bits", out_bits))
        .form("items", Form::exactly(items).nullable(items.kind != Kind::Unsigned))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    set.add(Frequency::Always, Dispatch::new("column/scan_totals"));
    let lengths = Physical { kind: Kind::Signed, bits: 32 };
    for (often, items, widths) in [
        (Frequency::Always, Physical::INDEX, &[0, 32][..]),
        (Frequency::Common, lengths, &[0, 64]),
        (Frequency::Common, Physical::VIEW, &[0, 32, 64]),
    ] {
        widths.iter().for_each(|&bits| set.add(often, tiles_kernel(items, bits).declared()));
    }
}
