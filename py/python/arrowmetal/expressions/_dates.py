"""The functions of dates and times that columns and expressions both have."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from arrowmetal._common.arguments import choice
from arrowmetal.expressions._operators import Operand

if TYPE_CHECKING:
    from typing_extensions import Self

CalendarUnit: TypeAlias = Literal[
    "year", "quarter", "month", "week", "day",
    "hour", "minute", "second", "millisecond", "microsecond", "nanosecond",
]  # fmt: skip


class DateFunctions(Operand):
    """Fields are int64. A time zone other than UTC is unsupported."""

    __slots__ = ()

    def date_trunc(self, unit: CalendarUnit) -> Self:
        """A date or timestamp, rounded down to a whole unit. Weeks begin on Monday."""
        return self._call("date_trunc", choice("unit", unit, get_args(CalendarUnit)))

    def year(self) -> Self:
        """The year."""
        return self._call("year")

    def quarter(self) -> Self:
        """The quarter, from 1 to 4."""
        return self._call("quarter")

    def month(self) -> Self:
        """The month, from 1 to 12."""
        return self._call("month")

    def day(self) -> Self:
        """The day of the month, from 1."""
        return self._call("day")

    def day_of_year(self) -> Self:
        """The day of the year, from 1."""
        return self._call("day_of_year")

    def weekday(self) -> Self:
        """The day of the week. Monday is 0."""
        return self._call("weekday")

    def hour(self) -> Self:
        """The hour, from 0 to 23."""
        return self._call("hour")

    def minute(self) -> Self:
        """The minute, from 0 to 59."""
        return self._call("minute")

    def second(self) -> Self:
        """The second, from 0 to 59."""
        return self._call("second")

    def millisecond(self) -> Self:
        """The millisecond within its second."""
        return self._call("millisecond")

    def microsecond(self) -> Self:
        """The microsecond within its millisecond."""
        return self._call("microsecond")

    def nanosecond(self) -> Self:
        """The nanosecond within its microsecond."""
        return self._call("nanosecond")
