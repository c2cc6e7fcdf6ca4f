//! Binds columns of any type to the slots of wgsl/lib/program/slots.wgsl.

use std::ops::Range;

use crate::column::{Column, Physical, Vector};
use crate::gpu::{Define, Dispatch, defines};

/// Marks values or a validity bitmap that a column's description leaves out.
const NO_SLOT: u8 = 0xff;

/// A number of slots for each size of element: up to 32 bits, 64 and 128.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Banks(pub [usize; 3]);

impl Banks {
    fn bank_of(bits: usize) -> usize {
        bits / 64
    }

    /// Counts the slots of one more column.
    pub fn add(&mut self, physical: Physical, nullable: bool) {
        self.0[Self::bank_of(physical.bits)] += 1;
        self.0[0] += usize::from(nullable);
    }

    pub fn holds(self, used: Self) -> bool {
        used.0.into_iter().zip(self.0).all(|(used, slots)| used <= slots)
    }

    pub fn total(self) -> usize {
        self.0.iter().sum()
    }

    /// The template value `slots`, for loads of `rows` rows at a time.
    pub fn define(self, rows: usize) -> Define {
        defines! { rows: rows, banks: self }
    }
}

impl From<Banks> for Define {
    fn from(banks: Banks) -> Self {
        Define::List(banks.0.map(Define::from).into())
    }
}

/// Rows of a column that lie in one segment.
#[derive(Clone)]
pub(crate) struct ColumnSpan {
    pub column: Column,
    pub rows: Range<usize>,
}

impl ColumnSpan {
    pub fn whole(column: Column) -> Self {
        Self { rows: 0..column.len(), column }
    }
}

/// The slots that a launch has filled so far.
#[derive(Clone)]
pub(crate) struct Slots {
    prefix: &'static str,
    used: Banks,
}

impl Slots {
    /// The description of a column of zeros without nulls, which takes no slot.
    pub const ZEROS: [u32; 4] = [0, 0, 0, u32::from_le_bytes([NO_SLOT, NO_SLOT, 5, 0])];

    pub fn inputs() -> Self {
        Self { prefix: "in", used: Banks::default() }
    }

    pub fn outputs() -> Self {
        Self { prefix: "out", used: Banks::default() }
    }

    pub fn used(&self) -> Banks {
        self.used
    }

    /// Binds a column to the next free slots, and returns its description.
    pub fn bind(&mut self, kernel: Dispatch, span: &ColumnSpan) -> (Dispatch, [u32; 4]) {
        let values = &span.column.values;
        let (kernel, slot, offset) = self.bind_vector(kernel, values, &span.rows);
        let (kernel, [_, validity_offset, last, slots]) = self.bind_validity(kernel, span);
        let slots = [slot, slots.to_le_bytes()[1], values.bits().ilog2() as u8, 0];
        (kernel, [offset, validity_offset, last, u32::from_le_bytes(slots)])
    }

    /// As [`bind`](Self::bind), for a column whose values may all be read as zero.
    pub fn bind_validity(&mut self, kernel: Dispatch, span: &ColumnSpan) -> (Dispatch, [u32; 4]) {
        let (kernel, slot, offset) = match &span.column.validity {
            Some(validity) => self.bind_vector(kernel, validity, &span.rows),
            None => (kernel, NO_SLOT, 0),
        };
        let last = span.rows.len().saturating_sub(1) as u32;
        (kernel, [0, offset, last, u32::from_le_bytes([NO_SLOT, slot, 5, 0])])
    }

    /// The slot and the offset of each bitmap of a described column.
    pub fn bitmaps(description: [u32; 4]) -> impl Iterator<Item = (usize, u32)> {
        let [offset, validity_offset, _, slots] = description;
        let [slot, validity_slot, width, _] = slots.to_le_bytes();
        let values = (width == 0).then_some((slot.into(), offset));
        let validity =
            (validity_slot != NO_SLOT).then_some((validity_slot.into(), validity_offset));
        values.into_iter().chain(validity)
    }

    fn bind_vector(
        &mut self,
        kernel: Dispatch,
        vector: &Vector,
        rows: &Range<usize>,
    ) -> (Dispatch, u8, u32) {
        let (bank, window) = (Banks::bank_of(vector.bits()), vector.window(rows));
        let slot = self.used.0[bank];
        self.used.0[bank] += 1;
        let name = format!("{}{bank}_{slot}", self.prefix);
        (kernel.bind(name, &window.buffer), slot as u8, window.offset as u32)
    }
}
