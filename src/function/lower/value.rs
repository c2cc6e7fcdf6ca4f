//! A formula with its Arrow meaning.

use std::sync::{Arc, OnceLock};

use arrow::buffer::Buffer as HostBuffer;
use arrow::datatypes::DataType;

use super::Scope;
use crate::column::{Array, Column, Physical, gather};
use crate::error::Result;
use crate::formula::{Formula, Function, Memory};
use crate::function::types::Family;
use crate::function::{Argument, Literal, Stored};

/// Every shorter string literal counts as this long, so that its length does not decide how
/// kernels are cut.
const SHORT_LITERAL: usize = 256;

/// An operand. A literal has no formula until the other operands have settled its type.
#[derive(Clone)]
pub(crate) enum Input {
    Literal(Literal),
    Value(Value),
}

impl Input {
    pub fn as_literal(&self) -> Option<&Literal> {
        if let Input::Literal(literal) = self { Some(literal) } else { None }
    }

    pub fn argument(&self) -> Argument<'_> {
        match self {
            Input::Literal(literal) => Argument::of_literal(literal),
            Input::Value(value) => Argument::of_type(value.data_type.clone()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Value {
    pub data_type: DataType,
    /// For strings, their views.
    pub formula: Formula,
    pub(super) text: Option<Arc<Text>>,
    /// If there are codes, the formula is over the entries of a dictionary.
    pub(super) codes: Option<Codes>,
    pub(super) is_literal: bool,
}

#[derive(Clone)]
pub(super) struct Codes {
    formula: Formula,
    pub entries: usize,
}

/// The bytes of some strings. Parts of those strings share it.
pub(super) struct Text {
    pub memory: Memory,
    lengths: Formula,
    rows: usize,
    longest: Arc<OnceLock<usize>>,
}

impl Text {
    pub fn new(memory: Memory, views: &Formula, rows: usize) -> Arc<Self> {
        Arc::new(Self { memory, lengths: length_of(views), rows, longest: Arc::default() })
    }

    /// The most bytes in a string, which bounds the loops over it. Waits for the device.
    pub fn longest(&self) -> Result<usize> {
        match self.longest.get() {
            Some(&longest) => Ok(longest),
            None => {
                self.lengths.maximum(self.rows).map(|bytes| *self.longest.get_or_init(|| bytes))
            }
        }
    }
}

/// The number of bytes, 32 bits wide.
pub fn length_of(views: &Formula) -> Formula {
    views.apply(Function::Word(0))
}

impl Value {
    pub fn new(data_type: DataType, formula: Formula) -> Self {
        Self { data_type, formula, text: None, codes: None, is_literal: false }
    }

    pub fn literal(data_type: DataType, stored: Option<&Stored>) -> Result<Self> {
        let formula = Formula::literal(
            Physical::of(&data_type)?,
            stored.map(|stored| stored.bits(&data_type)),
        );
        let text = Family::of(&data_type).is_bytes().then(|| {
            let bytes = if let Some(Stored::Bytes(bytes)) = stored {
                bytes.clone()
            } else {
                HostBuffer::default()
            };
            let longest = Arc::new(bytes.len().max(SHORT_LITERAL).into());
            Arc::new(Text {
                memory: Memory::literal(bytes),
                lengths: length_of(&formula),
                rows: 1,
                longest,
            })
        });
        Ok(Self { text, is_literal: true, ..Self::new(data_type, formula) })
    }

    /// The strings among `entries` that `codes` pick.
    pub fn coded(entries: &Array, codes: Formula) -> Result<Self> {
        let codes = Some(Codes { formula: codes, entries: entries.len() });
        Ok(Self { codes, ..Scope::new(entries.len()).read(entries, None)? })
    }

    pub fn is_null_literal(&self) -> bool {
        self.is_literal && self.formula.nullable()
    }

    pub fn family(&self) -> Family {
        Family::of(&self.data_type)
    }

    /// The array of a value that is not a dictionary's, once its formula has given `column`, which
    /// may be narrow.
    pub fn stored_in(&self, column: Column) -> Result<Array> {
        let heap = self.text.as_ref().map(|text| text.memory.heap.clone());
        let physical = Physical::of(&self.data_type)?;
        let kind = if column.values.bits() < physical.bits { column.kind } else { physical.kind };
        let array = Array::new(self.data_type.clone(), Column { kind, heap, ..column });
        Ok(array.with_bounds(self.formula.bounds().filter(|_| physical.can_have_bounds())))
    }

    /// See [`Array::row_bytes`].
    pub fn row_bytes(&self) -> usize {
        let strings =
            self.text.as_ref().map_or(0, |text| text.memory.heap.bytes() / text.rows.max(1));
        self.formula.physical().bits.div_ceil(8) + strings
    }

    /// Other strings in the same bytes, and no longer than these.
    pub fn with_views(&self, views: Formula) -> Self {
        Self { formula: views, is_literal: false, ..self.clone() }
    }

    pub(super) fn strings(&self) -> &Text {
        self.text.as_ref().expect("typing lets only strings through")
    }

    pub fn memory(&self) -> Formula {
        Formula::memory(&self.strings().memory)
    }
}

impl Scope {
    /// The rows of `array`, or those that are `picked`.
    pub fn read(&self, array: &Array, picked: Option<&Formula>) -> Result<Value> {
        let column = array.stored_column()?;
        let formula = match picked {
            Some(rows) => self.take(column.clone(), rows)?,
            None => Formula::column(column.clone()),
        };
        let Some(dictionary) = array.dictionary() else {
            let mut formula = formula.bounded(array.bounds());
            if array.is_narrow() {
                formula = formula.cast(Physical::of(array.data_type())?);
            }
            let mut value = self.typed(array.data_type(), &column, formula);
            // What is measured over all of the array's rows serves later calls too.
            if let Some(text) = value.text.as_mut().and_then(Arc::get_mut)
                && (picked.is_none() || array.longest().get().is_some())
            {
                text.longest = array.longest().clone();
            }
            return Ok(value);
        };
        let (data_type, entries) = (dictionary.data_type(), dictionary.column()?);
        if entries.heap.is_some() && entries.len() <= array.len() {
            return Value::coded(dictionary, formula);
        }
        Ok(self.typed(data_type, &entries, self.take(entries.clone(), &formula)?))
    }

    /// `formula`, whose values come from `source`.
    pub fn typed(&self, data_type: &DataType, source: &Column, formula: Formula) -> Value {
        let memory = source.heap.clone().map(|heap| Memory { heap, literal: false });
        let text = memory.map(|memory| Text::new(memory, &formula, self.rows));
        Value { text, ..Value::new(data_type.clone(), formula) }
    }

    /// The value with a formula over rows, not entries.
    pub fn decoded(&self, mut value: Value) -> Result<Value> {
        if let Some(codes) = value.codes.take() {
            value.formula =
                self.take(value.formula.evaluate_over(codes.entries)?, &codes.formula)?;
        }
        Ok(value)
    }

    /// `source` at `index`, which must be within it or null.
    pub fn take(&self, source: Column, index: &Formula) -> Result<Formula> {
        if source.len() <= source.values.segment_rows() {
            return Ok(Formula::take(source, index));
        }
        Ok(Formula::column(gather(&source, &index.evaluate_over(self.rows)?)?))
    }

    pub fn array(&self, value: Value) -> Result<Array> {
        let value = self.decoded(value)?;
        value.stored_in(value.formula.evaluate_over(self.rows)?)
    }
}
