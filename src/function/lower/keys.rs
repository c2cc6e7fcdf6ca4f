//! Values as the keys of a join or a partition.

use arrow::datatypes::DataType;

use super::compare::{float_key, nearest_f64};
use super::fold::Fold;
use super::{Input, Scope, Value, hash, routine};
use crate::column::Physical;
use crate::error::Result;
use crate::formula::{ArithOp, Formula, Function};
use crate::function::KeyType;
use crate::function::types::Family;

impl Value {
    /// One or two signed 64-bit words of a fixed-width value, which are equal for values that match.
    pub fn words(&self) -> Vec<Formula> {
        if self.formula.physical().bits <= 64 {
            let bits =
                if self.family() == Family::Float { float_key(self) } else { self.formula.clone() };
            return vec![bits.cast(Physical::I64)];
        }
        let bits = |count| Formula::constant(Physical::I64, count);
        if let Some(small) = self.formula.bounds().and_then(|_| self.formula.as_i64()) {
            // The other side of a join may be wide, where both words of a null are null.
            return vec![small.clone(), small.arith(ArithOp::Mul, bits(0))];
        }
        let [low, high] = [0, 2].map(|first| {
            let [low, high] = [first, first + 1]
                .map(|at| self.formula.apply(Function::Word(at)).cast(Physical::I64));
            high.arith(ArithOp::Shl, bits(32)).arith(ArithOp::BitOr, low)
        });
        // The second is zero for all that fits the first.
        vec![low.clone(), high.arith(ArithOp::Sub, low.arith(ArithOp::Shr, bits(63)))]
    }

    /// A bound on the bytes of these strings. May wait for the device.
    pub fn longest(&self) -> Result<usize> {
        self.strings().longest()
    }

    /// The [`words`](Self::words) of strings that lie wholly in their views. Longer ones share a pair
    /// that none of those has.
    pub fn short_words(&self) -> Vec<Formula> {
        let number = routine("hash", "text_number", Physical::I128, 4).call([&self.formula]);
        Value::new(DataType::Decimal128(38, 0), number).words()
    }
}

impl Scope {
    pub fn as_key(&self, value: Value, types: &KeyType) -> Result<Value> {
        let value = self.coerce(&Input::Value(value), &types.key)?;
        if types.key.is_floating() == types.other.is_floating() {
            return Ok(value.in_unit_of_both(&types.other));
        }
        // An integer that no float equals gets the bits of -0.0, which are no float's key.
        let value = self.decoded(value)?;
        let (key, unmatched) = (float_key(&value), Formula::word((-0.0f64).to_bits()));
        let key = nearest_f64(&value)
            .1
            .iter()
            .fold(key, |key, is_exact| is_exact.if_else(key, unmatched.clone()));
        Ok(Value::new(DataType::UInt64, key))
    }

    /// `value` as the type in which it meets others.
    pub fn widened(&self, value: Value, to: &DataType) -> Result<Value> {
        match value.data_type {
            DataType::Null => Value::literal(to.clone(), None),
            _ => self.cast(&self.decoded(value)?, to, !to.is_floating()),
        }
    }

    /// As [`widened`](Self::widened), but an integer that a float would round is an error too.
    pub fn converted_exactly(&self, value: Value, to: &DataType) -> Result<Value> {
        match value.family() {
            Family::Int => self.cast(&self.decoded(value)?, to, true),
            _ => self.widened(value, to),
        }
    }

    /// `function` of each row; for a dictionary, it is computed for each entry.
    pub fn by_entry(
        &self,
        value: Value,
        function: impl FnOnce(&Scope, &Value) -> Result<Formula>,
    ) -> Result<Formula> {
        let Some(codes) = value.codes.clone() else { return function(self, &value) };
        let formula = function(&Scope::new(codes.entries), &Value { codes: None, ..value })?;
        let entries = Value { codes: Some(codes), ..Value::new(DataType::Null, formula) };
        Ok(self.decoded(entries)?.formula)
    }

    /// MurmurHash3 x86_32 of each string, with seed 0.
    pub fn hash32(&self, strings: &Value) -> Result<Formula> {
        self.fold_text(Fold::by_words("hash", "text_hash", strings)?, strings, &[])
    }

    /// A 64-bit hash that is equal for rows whose `keys` match or are both null.
    pub fn hash_of(&self, keys: Vec<Value>, seed: usize) -> Result<Formula> {
        let mut mixed = Formula::literal(Physical::U64, Some(seed as u128 + 1));
        for key in keys {
            let words = match key.family().is_bytes() {
                true => vec![self.by_entry(key, Scope::hash32)?],
                false => self.decoded(key)?.words(),
            };
            for word in words {
                let earlier = hash("fmix64", &mixed);
                mixed = earlier.arith(ArithOp::Add, word.cast(Physical::U64).or_zero());
            }
        }
        Ok(hash("fmix64", &mixed))
    }
}
