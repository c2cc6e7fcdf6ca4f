//! Dates, times and durations, as 64-bit integer arithmetic.

use arrow::datatypes::DataType;

use super::{Scope, Value, by, routine};
use crate::column::Physical;
use crate::expr::types::{DAY, Family, tick};
use crate::expr::{DatePart, Period};
use crate::formula::ArithOp::{Add, Div, FloorDiv, FloorMod, Mul, Rem, Sub};
use crate::formula::{CompareOp, Fault, Formula};

/// The stored integer, and the nanoseconds that one of them is.
fn ticks(value: &Value) -> (Formula, i64) {
    (value.formula.cast(Physical::I64), tick(&value.data_type))
}

/// The days since 1970 began.
fn days(value: &Value) -> Formula {
    let (ticks, tick) = ticks(value);
    by(&ticks, FloorDiv, DAY / tick)
}

/// The months since year 0 began.
fn months(days: &Formula) -> Formula {
    routine("calendar", "month_of_day", Physical::I64, 8).call([days])
}

/// The first day of the period of `length` months that holds a day.
fn first_day(days: &Formula, length: i64) -> Formula {
    let first = by(&by(&months(days), FloorDiv, length), Mul, length);
    routine("calendar", "first_day_of_month", Physical::I64, 8).call([&first])
}

/// 1970 began on a Thursday.
fn weekday(days: &Formula) -> Formula {
    by(&by(days, Add, 3), FloorMod, 7)
}

pub(super) fn part(value: &Value, part: DatePart) -> Formula {
    let ((ticks, tick), days) = (ticks(value), days(value));
    if let Some((length, count)) =
        part.on_clock().and_then(|(period, count)| Some((period.nanoseconds()?, count)))
    {
        return match length / tick {
            0 => by(&ticks, Mul, 0),
            per_period => by(&by(&ticks, FloorDiv, per_period), FloorMod, count),
        };
    }
    let month = by(&months(&days), FloorMod, 12);
    let from_zero = match part {
        DatePart::Year => return by(&months(&days), FloorDiv, 12),
        DatePart::Weekday => return weekday(&days),
        DatePart::Quarter => by(&month, Div, 3),
        DatePart::Month => month,
        DatePart::DayOfYear => days.arith(Sub, first_day(&days, 12)),
        _ => days.arith(Sub, first_day(&days, 1)),
    };
    by(&from_zero, Add, 1)
}

impl Scope {
    pub(super) fn truncate(&self, value: &Value, period: Period) -> Formula {
        let ((ticks, tick), days) = (ticks(value), days(value));
        let (count, length) = match (period, period.nanoseconds()) {
            (_, Some(length)) => (by(&ticks, FloorDiv, (length / tick).max(1)), length),
            (Period::Year, _) => (first_day(&days, 12), DAY),
            (Period::Quarter, _) => (first_day(&days, 3), DAY),
            (Period::Month, _) => (first_day(&days, 1), DAY),
            _ => (days.arith(Sub, weekday(&days)), DAY),
        };
        // A start before the type's range wraps, to after the value.
        let start = by(&count, Mul, (length / tick).max(1)).cast(value.formula.physical());
        self.check(
            start.clone(),
            start.compare(CompareOp::Le, value.formula.clone()),
            Fault::OutOfRange,
        )
    }

    pub(super) fn cast_temporal(
        &self,
        value: &Value,
        to: &DataType,
        physical: Physical,
        checked: bool,
    ) -> Formula {
        let (ticks, own) = ticks(value);
        let (ticks, own, checked) = match (value.family(), Family::of(to)) {
            (_, Family::Date) => (days(value), DAY, false),
            (Family::Timestamp, Family::Time) => (by(&ticks, FloorMod, DAY / own), own, false),
            _ => (ticks, own, checked),
        };
        let converted = match (own / tick(to), tick(to) / own) {
            (1, _) => ticks,
            (0, divisor) => {
                let quotient = by(
                    &ticks,
                    if value.family() == Family::Duration { Div } else { FloorDiv },
                    divisor,
                );
                let exact = by(&ticks, Rem, divisor)
                    .compare(CompareOp::Eq, Formula::constant(Physical::I64, 0));
                if checked { self.check(quotient, exact, Fault::LossyCast) } else { quotient }
            }
            (factor, _) => by(
                &self.within(ticks, (i64::MIN / factor).into()..=(i64::MAX / factor).into()),
                Mul,
                factor,
            ),
        };
        self.cast_exactly(&converted, physical, Fault::OutOfRange)
    }
}
