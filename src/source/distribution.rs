//! What the cardinality estimator knows of a column's values. Nothing here can change an answer.

use std::hash::{BuildHasher, Hash};
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::DataType;
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::expr::types::{Family, digits, tick};
use crate::expr::{Literal, Stored};

/// Enough to tell a million distinct values from ten million, by those that are drawn twice.
pub(crate) const SAMPLE_ROWS: usize = 2_048;
/// A condition is tested on this many of them.
pub(crate) const TESTED_ROWS: usize = 512;

/// With their samples, they take at most 16 MiB.
const MAX_REMEMBERED: NonZeroUsize = NonZeroUsize::new(1_024).unwrap();

pub(crate) struct Distribution {
    /// Values from rows that are spread evenly over the table, the same rows for all its columns.
    /// Each is a point on one scale, as [`point`] gives it, and null is NaN. It may be empty.
    pub sample: Vec<f64>,
    /// Whether the sample has real values, and not ones made up between known bounds.
    pub is_drawn: bool,
    pub distinct: f64,
    /// Whether the values ascend or descend.
    pub is_sorted: bool,
}

/// The distribution of a recent column with this `identity`, or else the one that `estimate` gives.
/// Queries share their tables, and a sample takes a cache miss for each of its rows.
pub(crate) fn remembered(
    identity: impl Hash,
    estimate: impl FnOnce() -> Option<Distribution>,
) -> Option<Arc<Distribution>> {
    static RECENT: LazyLock<Mutex<LruCache<u64, Arc<Distribution>>>> =
        LazyLock::new(|| Mutex::new(LruCache::sparse(MAX_REMEMBERED)));
    let key = FxBuildHasher.hash_one(identity);
    if let Some(known) = RECENT.lock().get(&key) {
        return Some(known.clone());
    }
    estimate().map(Arc::new).inspect(|new| drop(RECENT.lock().put(key, new.clone())))
}

/// Where a literal lies among the values of a sample. A string's point is a hash, which has no order.
pub(crate) fn point(literal: &Literal) -> f64 {
    match literal {
        &Literal::Int(integer) => integer as f64,
        &Literal::Float(float) | &Literal::Typed(_, Some(Stored::Float(float))) => float,
        &Literal::Typed(ref data_type, Some(Stored::Integer(stored))) => {
            stored as f64 * unit(data_type)
        }
        Literal::Typed(_, Some(Stored::Bytes(bytes))) => fraction(bytes.as_slice()),
        Literal::Typed(_, None) => f64::NAN,
    }
}

/// What a stored 1 stands for, so that decimals of any scale, or times of any unit, compare.
pub(crate) fn unit(data_type: &DataType) -> f64 {
    match Family::of(data_type) {
        Family::Decimal => 10f64.powi(-i32::from(digits(data_type).1)),
        family if family.is_temporal() => tick(data_type) as f64,
        _ => 1.0,
    }
}

/// A number in `0..1` that looks random, and is the same for equal values.
pub(crate) fn fraction(value: impl Hash) -> f64 {
    // One round of this hash leaves consecutive integers evenly spaced.
    let hash = FxBuildHasher.hash_one(FxBuildHasher.hash_one(value));
    (FxBuildHasher.hash_one(hash) >> 11) as f64 / (1u64 << 53) as f64
}
