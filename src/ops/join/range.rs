//! Range join: finds the pairs that can meet a join's inequalities by sorting and binary search.
//!
//! Each bucket of the build is sorted by the operand of the first inequality, so the rows that meet it
//! are a prefix of the bucket. For each other inequality, a running maximum of its operand tells where
//! in that order the first row that meets it is. The range from there is exact for two bounds on one
//! operand, and for intervals that do not contain each other. The caller still tests each pair.

use super::Residual;
use super::buckets::Buckets;
use super::candidates::Ranges;
use crate::column::{Column, Physical, gather};
use crate::error::Result;
use crate::expr::Expr;
use crate::expr::types::Family;
use crate::formula::{ArithOp, CompareOp, Formula, Function, Logic};
use crate::function::{Scope, Value};
use crate::ops::cumulative::{Running, running};
use crate::ops::frame::Frame;
use crate::ops::search::count_below;

/// A conjunct of a join's predicate that orders a value of each side. Neither can fail, and the two
/// are numbers or times in one unit.
pub(crate) struct Inequality {
    pub build: Expr,
    pub probe: Expr,
    pub build_is_less: bool,
    pub is_strict: bool,
}

pub(super) struct RangeIndex {
    buckets: Buckets,
    /// For each inequality, words that ascend within each bucket: the first one's operand, and the
    /// running maximum of each other's.
    bounds: Vec<Column>,
}

impl Residual {
    /// The operands that one side has in each inequality, as unsigned words. In their order, the build's
    /// is the lesser in the first inequality, and the greater in the others.
    fn words(&self, frame: &Frame, is_build: bool) -> Result<Vec<Formula>> {
        let word = |(at, inequality): (usize, &Inequality)| {
            let operand = if is_build { &inequality.build } else { &inequality.probe };
            let column = frame.project([operand], &|name| Ok(self.columns[name].1))?;
            let word = ordered_word(&frame.scope.decoded(column.value(0)?)?);
            let reversed = if inequality.build_is_less == (at == 0) { 0 } else { u64::MAX };
            Ok(word.arith(ArithOp::BitXor, Formula::word(reversed)))
        };
        self.inequalities.iter().enumerate().map(word).collect()
    }
}

impl RangeIndex {
    /// `first_rows` has the first row of `build` with each row's key.
    pub fn new(build: &Frame, first_rows: &Formula, residual: &Residual) -> Result<Self> {
        let (rows, words) = (build.rows(), residual.words(build, true)?);
        let is_valid =
            |all: Formula, word: &Formula| all.only_where(&word.apply(Function::IsValid));
        let first_rows = words.iter().fold(first_rows.clone(), is_valid).evaluate_over(rows)?;
        let words = words.iter().map(|word| word.or_zero().evaluate_over(rows));
        let words = words.collect::<Result<Vec<_>>>()?;
        let buckets = Buckets::new(&first_rows, Some(&words[0]))?;
        let key = Scope::new(rows).take(first_rows, &Formula::column(buckets.order.clone()))?;
        let is_head = buckets.of(&key, rows)?.0.compare(CompareOp::Eq, Formula::row()).or_zero();
        let heads = is_head.evaluate_over(rows)?;
        let bound = |(at, word): (usize, &Column)| match gather(word, &buckets.order)? {
            sorted if at == 0 => Ok(sorted),
            sorted => running(Running::Max, &sorted, Some(&heads), Physical::U64),
        };
        let bounds = words.iter().enumerate().map(bound).collect::<Result<_>>()?;
        Ok(Self { buckets, bounds })
    }

    /// `first` is the first row of the build with each key of `probe`.
    pub fn ranges(&self, probe: &Frame, first: &Formula, residual: &Residual) -> Result<Ranges> {
        use {ArithOp::*, CompareOp::*};
        let (rows, words) = (probe.rows(), residual.words(probe, false)?);
        let is_valid =
            |all: Formula, word: &Formula| all.only_where(&word.apply(Function::IsValid));
        let first = words.iter().fold(first.clone(), is_valid).evaluate_over(rows)?;
        let (mut start, mut count) = self.buckets.of(&Formula::column(first), rows)?;
        let searches = words.iter().zip(&self.bounds).zip(&residual.inequalities);
        for (at, ((word, sorted), inequality)) in searches.enumerate() {
            // The least and the greatest word may each stand for many values.
            let is_exact = word
                .compare(Ne, Formula::word(0))
                .logic(Logic::And, word.compare(Ne, Formula::word(u64::MAX)));
            let next = word.arith(if at == 0 { Sub } else { Add }, Formula::word(1));
            let bound = if inequality.is_strict {
                is_exact.if_else(next, word.clone())
            } else {
                word.clone()
            };
            let range = [bound, start.clone(), start.arith(Add, count.clone())];
            let below = Formula::column(count_below(sorted, range, at == 0, rows)?);
            (start, count) = match at {
                0 => (start, below),
                _ => (start.arith(Add, below.clone()), count.arith(Sub, below)),
            };
        }
        Ok(Ranges { order: self.buckets.order.clone(), start, count, is_in_row_order: false })
    }
}

/// An unsigned word in the order of the values, with NaN last. Decimals past 64 bits share the least or
/// the greatest word.
fn ordered_word(value: &Value) -> Formula {
    use ArithOp::*;
    let (words, signed) =
        (value.words(), |bits: i64| Formula::constant(Physical::I64, bits as u64 as u128));
    // All ones for a negative word.
    let sign = |word: &Formula| word.arith(Shr, signed(63));
    let word = match &words[..] {
        [low, excess] => {
            let high = excess.arith(Add, sign(low));
            let nearest = sign(&high).arith(BitXor, signed(i64::MAX));
            excess.compare(CompareOp::Eq, signed(0)).if_else(low.clone(), nearest)
        }
        _ if value.family() == Family::Float => {
            words[0].arith(BitXor, sign(&words[0]).arith(BitAnd, signed(i64::MAX)))
        }
        _ => words[0].clone(),
    };
    let flip = if value.data_type.is_unsigned_integer() { 0 } else { 1 << 63 };
    word.cast(Physical::U64).arith(BitXor, Formula::word(flip))
}
