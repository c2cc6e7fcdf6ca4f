#' R's operators and functions on a column
#'
#' An `am_array` behaves as the vector that [as.vector()] gives for it, with int64 as
#' `bit64::integer64`. So `NA` and NaN propagate, integers overflow to `NA`, and `x[1]` is the
#' first element. The `am_*` functions follow Arrow's rules instead.
#'
#' The device runs these, and the result is an `am_array`:
#' * the arithmetic, comparison and logical operators, beside a column or an R vector of the same
#'   length or of length 1;
#' * `abs()`, `sign()`, `floor()`, `ceiling()`, `trunc()`, `round()`, `sqrt()`, `exp()`, `log()`,
#'   `log2()`, `log10()`, `cumsum()`, `cummin()` and `cummax()`;
#' * `is.na()`, `is.nan()`, `is.finite()`, `is.infinite()`, `sort()`, `unique()`, `rev()` and `[`.
#'
#' It runs these too, and the result is an R vector: `sum()`, `prod()`, `min()`, `max()`,
#' `range()`, `any()`, `all()`, `mean()`, `median()`, `quantile()` and `anyNA()`.
#'
#' R runs the rest of the `Math` group, and any case with no exact translation, such as ordering
#' strings in a locale other than C. A message of class `arrowmetal_fallback` says so.
#'
#' @name am_array-generics
#' @examplesIf am_available()
#' x <- am_array(c(2.5, NA, -1, 7))
#' as.vector(round(x * 3))
#' mean(x, na.rm = TRUE)
#' as.vector(x[!is.na(x) & x > 0])
#' as.vector(sort(x, decreasing = TRUE))
NULL

# Group generics define this variable.
utils::globalVariables(".Generic")

#' @export
Ops.am_array <- function(e1, e2) {
  elementwise(.Generic, if (missing(e2)) list(e1) else list(e1, e2), are_vectors = TRUE)
}

#' @export
chooseOpsMethod.am_array <- function(x, y, mx, my, cl, reverse) TRUE

#' @export
Math.am_array <- function(x, ...) elementwise(.Generic, list(x, ...))

#' @export
is.na.am_array <- function(x) {
  if (kind_of(array_ptype(x)) == "other") am_is_null(x) else elementwise("is.na", list(x))
}

#' @export
is.nan.am_array <- function(x) elementwise("is.nan", list(x))

#' @export
is.finite.am_array <- function(x) elementwise("is.finite", list(x))

#' @export
is.infinite.am_array <- function(x) elementwise("is.infinite", list(x))

#' @export
anyNA.am_array <- function(x, recursive = FALSE) {
  am_null_count(x) > 0 || isTRUE(as.vector(am_reduce(is.na(x), "any")))
}

# nolint start: object_name_linter.

# Each column is reduced on the device, and R combines what is left.
#' @export
Summary.am_array <- function(..., na.rm = FALSE) {
  generic <- .Generic
  operands <- list(...)
  # A NaN from `Inf - Inf` in a partial total is no missing value.
  is_total <- generic %in% c("sum", "prod")
  piece <- function(x) {
    if (!is_am_array(x) || length(x) == 0) {
      return(if (is_total) do.call(generic, list(as_r(x), na.rm = na.rm)) else as_r(x))
    }
    names <- if (generic == "range") c("min", "max") else generic
    do.call(c, lapply(names, reduced, x, na.rm = na.rm))
  }
  pieces <- lapply(operands, piece)
  if ("finite" %in% names(operands) || any(vapply(pieces, is.null, NA))) {
    return(run_in_r(generic, c(operands, na.rm = na.rm)))
  }
  do.call(generic, c(pieces, na.rm = na.rm && !is_total))
}

#' @export
mean.am_array <- function(x, ...) reduced("mean", x, ...) %||% run_in_r("mean", list(x, ...))

# The values at these one-based places in the order of a column without missing values.
order_statistics <- function(x, places) as_r(am_take(am_sort(x), places - 1))

without_missing <- function(x) if (anyNA(x)) am_filter(x, !is.na(x)) else x

#' @exportS3Method stats::median
median.am_array <- function(x, na.rm = FALSE, ...) {
  if (!kind_of(array_ptype(x)) %in% c(plain_kinds, time_kinds, "integer64")) {
    return(run_in_r("median", list(x, na.rm = na.rm, ...)))
  }
  x <- if (na.rm || !anyNA(x)) without_missing(x) else am_slice(x, 0, 0)
  middle <- (length(x) + 1) / 2
  places <- unique(c(floor(middle), ceiling(middle)))
  stats::median(if (length(x) == 0) as_r(x) else order_statistics(x, places))
}

#' @exportS3Method stats::quantile
quantile.am_array <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, type = 7,
                              ...) {
  if (!kind_of(array_ptype(x)) %in% plain_kinds || !isTRUE(type == 7)) {
    # bit64's method has another default type.
    given <- list(x, probs, na.rm = na.rm, names = names, ...)
    return(run_in_r("quantile", c(given, if (!missing(type)) list(type = type))))
  }
  # R checks the arguments, and names the result.
  result <- stats::quantile(if (anyNA(x)) NA_real_ else double(), probs, na.rm, names, ...)
  x <- without_missing(x)
  known <- which(!is.na(probs))
  if (length(x) > 0 && length(known) > 0L) {
    place <- 1 + (length(x) - 1) * pmax(0, pmin(1, probs[known]))
    ends <- matrix(order_statistics(x, c(floor(place), ceiling(place))), ncol = 2L)
    share <- place - floor(place)
    between <- (1 - share) * ends[, 1L] + share * ends[, 2L]
    result[known] <- ifelse(ends[, 1L] == ends[, 2L], ends[, 1L], between)
  }
  result
}

#' @export
sort.am_array <- function(x, decreasing = FALSE, na.last = NA, ...) {
  kind <- kind_of(array_ptype(x))
  is_radix <- identical(list(...), list(method = "radix"))
  is_collated <- kind == "character" && !is_radix && !collates_bytes()
  if (kind == "other" || is_collated || (...length() > 0L && !is_radix)) {
    return(am_array(run_in_r("sort", list(x, decreasing = decreasing, na.last = na.last, ...))))
  }
  # bit64's method has this default.
  if (missing(na.last) && kind == "integer64") na.last <- TRUE
  if (is.na(na.last)) {
    return(am_sort(without_missing(x), decreasing))
  }
  # `NA` and NaN keep their order.
  key <- if (kind == "double") computed_column(x, function(scope, term) present_expr(term)) else x
  am_take(x, am_argsort(key, decreasing, if (na.last) "at_end" else "at_start"))
}

# nolint end

#' @export
unique.am_array <- function(x, incomparables = FALSE, ...) {
  if (!isFALSE(incomparables) || ...length() > 0L || kind_of(array_ptype(x)) == "other") {
    return(am_array(run_in_r("unique", list(x, incomparables, ...))))
  }
  am_unique(x)
}

# The column that `make` gives the expression of, from a scope and the term for `x`.
computed_column <- function(x, make) {
  inputs <- operand_terms(list(x), are_vectors = FALSE)
  scope <- new_scope(inputs$query)
  expr <- make(scope, inputs$terms[[1L]])
  query <- with_step(staged(inputs$query, scope$stage), "select", list(value = expr))
  on_plan("plan_run", query, TRUE)$value
}

# The zero-based number of each row.
place_expr <- function() form("sub", window_expr("row_number"), number_expr(1))

#' @export
rev.am_array <- function(x) {
  last <- number_expr(length(x) - 1, "i64")
  am_take(x, computed_column(x, function(scope, term) form("sub", last, place_expr())))
}

# The zero-based rows that a column of indices selects, or `NULL` if R must work them out.
device_rows <- function(i, rows) {
  kind <- kind_of(array_ptype(i))
  inside <- function(place) {
    form("if_else", form("lt", place, number_expr(rows)), cast_expr(place, "i64"), null_expr("i64"))
  }
  if (kind == "logical" && length(i) >= rows) {
    computed_column(i, function(scope, term) {
      place <- add_column(scope$stage, place_expr())
      add_step(scope$stage, "filter", form("fill_null", term, TRUE))
      form("if_else", term, inside(place), null_expr("i64"))
    })
  } else if (kind %in% c("integer", "double", "integer64") && !any(i < 1L, na.rm = TRUE)) {
    computed_column(i, function(scope, term) inside(form("sub", double_expr(term), 1)))
  }
}

#' @export
`[.am_array` <- function(x, i, ...) {
  if (...length() > 0L) fail("a column has one dimension")
  if (missing(i)) {
    return(x)
  }
  if (!is_am_array(i)) {
    return(am_take(x, seq_along(x)[i] - 1L))
  }
  if (am_format(i) == "b" && length(i) == length(x) && am_null_count(i) == 0) {
    return(am_filter(x, i))
  }
  am_take(x, device_rows(i, length(x)) %||% (seq_along(x)[as.vector(i)] - 1L))
}
