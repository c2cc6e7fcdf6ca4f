//! The units in which a plan's work is counted. An engine's cost model is a time for each.

use std::ops::{Index, IndexMut};

use crate::error::{Error, Result};

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub(crate) enum Operation {
            $($(#[$doc])* $variant),*
        }

        impl Operation {
            pub const ALL: &[Operation] = &[$(Operation::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Operation::$variant => $name),*
                }
            }
        }
    };
}

operations! {
    Query "query",
    /// A step that drops, pairs, groups or orders rows.
    Step "step",
    /// A column of a table, in memory or in files.
    Column "column",
    /// A column of a row group.
    Chunk "chunk",
    FileByte "file_byte",
    SnappyByte "snappy_byte",
    ZstdByte "zstd_byte",
    /// A byte of a column that is decoded from pages.
    DecodedByte "decoded_byte",
    UploadByte "upload_byte",
    DownloadByte "download_byte",
    /// A call for one row, by its function's [cost](crate::FunctionCost).
    Light "light",
    /// A light or moderate call on decimals, other than a comparison or logic.
    Decimal "decimal",
    Moderate "moderate",
    Heavy "heavy",
    StringScan "string_scan",
    StringRewrite "string_rewrite",
    /// A value that a filter or a join moves.
    Copy "copy",
    /// A value that a sort moves.
    Permute "permute",
    /// An aggregate's operand for one row, without groups, and then by its
    /// [cost](crate::AggregateCost) with them.
    Reduce "reduce",
    Accumulate "accumulate",
    Statistic "statistic",
    Quantile "quantile",
    /// A row's value of one key of its group.
    GroupKey "group_key",
    /// What a key adds to a group or a join if it is a string.
    StringKey "string_key",
    /// A row whose group is not in the cache.
    GroupMiss "group_miss",
    Group "group",
    /// A row's value of one key of a join, on the side that is indexed and on the other.
    Build "build",
    Probe "probe",
    /// A row whose match is not in the cache.
    ProbeMiss "probe_miss",
    /// A row's value of one key of a sort.
    SortKey "sort_key",
    /// What that adds if it is a string.
    SortString "sort_string",
    /// A row from which the first few are chosen.
    TopK "top_k",
    /// A window function's row, if it follows the order of all rows and if it follows a partition's.
    Running "running",
    Partitioned "partitioned",
    /// A row of either side of an as-of join.
    AsOf "as_of",
}

impl Operation {
    /// Whether its amount is the same whatever the number of rows.
    pub fn is_fixed(self) -> bool {
        matches!(self, Operation::Query | Operation::Step | Operation::Column)
    }
}

/// A number for each operation: how many there are, or the seconds that one takes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Amounts([f64; Operation::ALL.len()]);

impl Default for Amounts {
    fn default() -> Self {
        Self([0.0; Operation::ALL.len()])
    }
}

impl Amounts {
    pub fn from_names<'a>(named: impl IntoIterator<Item = (&'a str, f64)>) -> Result<Self> {
        let mut amounts = Self::default();
        for (name, amount) in named {
            let known = Operation::ALL.iter().find(|operation| operation.name() == name);
            let unknown = || Error::InvalidInput(format!("there is no operation {name:?}"));
            amounts[*known.ok_or_else(unknown)?] = amount;
        }
        Ok(amounts)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Operation, f64)> {
        Operation::ALL.iter().copied().zip(self.0)
    }

    pub fn add(&mut self, other: &Amounts, times: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(total, amount)| *total += times * amount);
    }
}

impl Index<Operation> for Amounts {
    type Output = f64;

    fn index(&self, operation: Operation) -> &f64 {
        &self.0[operation as usize]
    }
}

impl IndexMut<Operation> for Amounts {
    fn index_mut(&mut self, operation: Operation) -> &mut f64 {
        &mut self.0[operation as usize]
    }
}
