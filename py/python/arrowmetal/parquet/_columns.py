"""What `read_parquet` returns."""

from collections.abc import Iterable

from arrowmetal._common.arguments import integer
from arrowmetal._native import InvalidInputError
from arrowmetal.columns._array import MetalArray


class ColumnSet(dict[str, MetalArray]):
    """Columns by name or by position. Of several with one name, the name gives the first.

    Assigning to a name replaces that first column, and deleting it removes them all.
    """

    def __init__(self, pairs: Iterable[tuple[str, MetalArray]]) -> None:
        self._repeats: list[tuple[int, str, MetalArray]] = []
        for place, (name, column) in enumerate(pairs):
            if name in self:
                self._repeats.append((place, name, column))
            else:
                self[name] = column

    @property
    def pairs(self) -> list[tuple[str, MetalArray]]:
        pairs = list(self.items())
        for place, name, column in self._repeats:
            if name in self:
                first = [column_name for column_name, _ in pairs].index(name)
                pairs.insert(max(place, first + 1), (name, column))
        return pairs

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.pairs]

    @property
    def columns(self) -> list[MetalArray]:
        return [column for _, column in self.pairs]

    def column(self, index: int) -> MetalArray:
        columns = self.columns
        if not -len(columns) <= integer("index", index) < len(columns):
            raise InvalidInputError(f"column {index} is out of range for {len(columns)} columns")
        return columns[index]

    def columns_named(self, name: str) -> list[MetalArray]:
        return [column for column_name, column in self.pairs if column_name == name]

    def __getitem__(self, key: str | int) -> MetalArray:
        return super().__getitem__(key) if isinstance(key, str) else self.column(key)
