"""Files as the source of a plan."""

from arrowmetal import _native
from arrowmetal.parquet._filters import Filters
from arrowmetal.parquet._options import Paths, TimeUnit, paths_of
from arrowmetal.plans import LazyFrame
from arrowmetal.plans._plan import Names
from arrowmetal.plans._source import Source


def scan_parquet(
    paths: Paths,
    name: str | None = None,
    columns: Names | None = None,
    filters: Filters = None,
    int96_unit: TimeUnit = "ns",
) -> LazyFrame:
    """Starts a query on a file, a folder, a glob pattern or a list of those.

    It reads only the columns that it needs, skips what its first filter rules out, and streams if
    the rest does not fit the device. The other arguments are those of `read_parquet`.
    """
    source = Source.of_files(name, paths_of(paths), columns, filters, int96_unit)
    return LazyFrame(_native.Plan.scan(source.name), [source])
