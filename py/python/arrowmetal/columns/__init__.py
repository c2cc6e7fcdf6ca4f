"""Columns on the GPU, whose methods each run at once, and queries over them."""

from arrowmetal.columns._array import MetalArray, array
from arrowmetal.columns._elementwise import STRING_VIEW_CONVERTS, STRING_VIEW_KERNELS
from arrowmetal.columns._functions import coalesce, filter_columns, lexsort_indices
from arrowmetal.columns._group import GroupByKeys, group_by
from arrowmetal.columns._query import query, query_canonical

__all__ = [
    "STRING_VIEW_CONVERTS",
    "STRING_VIEW_KERNELS",
    "GroupByKeys",
    "MetalArray",
    "array",
    "coalesce",
    "filter_columns",
    "group_by",
    "lexsort_indices",
    "query",
    "query_canonical",
]
