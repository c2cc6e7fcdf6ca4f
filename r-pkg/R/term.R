# A term is an R vector that the device has yet to compute. It is a list of
#
# - `expr`: an expression. `NA` is null, a factor is its one-based codes, and a Date, POSIXct or
#   difftime is the double that R stores.
# - `ptype`: an R vector of its type, with no elements.
#
# and, where they apply,
#
# - `value`: the R object, if it is a constant. Only a scalar one has `expr`.
# - `is_scalar`: it has one value for each group, as an aggregate does.
# - `holds`: a simpler expression that is true in the same rows, for a filter.
# - `stored`: the column as it is stored, and the type of a whole literal that compares with it.
#   Parquet statistics serve only such a comparison.
# - `promotion_condition`: for a result that R keeps as integers unless some value needs a double,
#   as `sum()` does. The term is a double, and this expression is true in every row if R's is too.
# - `values`: a function that gives a vector that stays in R, of which `expr` gives positions.
# - `label`: the name of each element, as from `quantile()`.
# - `deferred_warning`: an expression that is true where R would warn, and the warning's message.

new_term <- function(expr, ptype, ...) {
  list(expr = expr, ptype = ptype, ...)
}

new_constant <- function(value) {
  if (kind_of(unname(value)) == "other") {
    return(new_term(NULL, list(), value = value, is_constant = TRUE, is_scalar = TRUE))
  }
  value <- unname(value)
  expr <- if (length(value) == 1L) scalar_expr(value)
  new_term(expr, value[0L], value = value, is_constant = TRUE, is_scalar = TRUE)
}

is_constant <- function(term) isTRUE(term[["is_constant"]])

is_scalar <- function(term) isTRUE(term[["is_scalar"]])

# Stops a translation. `reason` completes the message of the fallback.
decline <- function(reason = NULL) {
  rlang::abort(reason %||% "no translation", "arrowmetal_declined", reason = reason, call = NULL)
}

decline_unless <- function(condition, reason = NULL) {
  if (!isTRUE(condition)) decline(reason)
}

# An argument that must be known before the plan runs. A rule's own default is not a term.
setting <- function(argument) {
  if (!is.list(argument)) {
    return(argument)
  }
  decline_unless(is_constant(argument))
  argument[["value"]]
}

flag_setting <- function(argument) {
  value <- setting(argument)
  decline_unless(rlang::is_bool(value))
  value
}

whole_setting <- function(argument) {
  value <- setting(argument)
  decline_unless(rlang::is_scalar_integerish(value, finite = TRUE) && !is.object(value))
  as.integer(value)
}

string_setting <- function(argument) {
  value <- setting(argument)
  decline_unless(rlang::is_string(value))
  value
}

plain_kinds <- c("logical", "integer", "double")
time_kinds <- c("Date", "POSIXct", "difftime")

# A vector with any other class or attribute is "other": it can be carried, but not computed on.
kind_of <- function(x) {
  kind <- switch(paste(class(x), collapse = " "),
    numeric = "double",
    "ordered factor" = "factor",
    "POSIXct POSIXt" = "POSIXct",
    logical = , integer = , character = , factor = , integer64 = , Date = , difftime = class(x),
    "other"
  )
  allowed <- switch(kind, factor = "levels", POSIXct = "tzone", difftime = "units")
  if (is.atomic(x) && all(names(attributes(x)) %in% c("class", allowed))) kind else "other"
}

term_kind <- function(term) {
  if (is.null(term[["values"]])) kind_of(term$ptype) else "other"
}

is_kind <- function(term, ...) term_kind(term) %in% c(...)

need_kind <- function(term, ...) decline_unless(is_kind(term, ...))

storage_of <- function(ptype) {
  switch(kind_of(ptype),
    logical = "bool",
    integer = , factor = "i32",
    integer64 = "i64",
    character = "str",
    other = decline(),
    "f64"
  )
}

may_be_nan <- function(term) {
  storage_of(term$ptype) == "f64" && !(is_constant(term) && !anyNA(term[["value"]]))
}

# An expression that is true where `is.na()` would be.
missing_expr <- function(term) {
  if (may_be_nan(term)) form("fill_null", form("is_nan", term), TRUE) else form("is_null", term)
}

# The term's expression, with NaN replaced by null.
present_expr <- function(term) {
  if (!may_be_nan(term)) {
    return(expr_of(term))
  }
  form("if_else", form("is_nan", term), null_expr("f64"), term)
}

is_finite_expr <- function(expr) form("lt", form("abs", expr), Inf)

# The stored number, in another type.
stored_as <- function(term, storage) {
  need_kind(term, plain_kinds, time_kinds, "integer64", "factor")
  if (storage_of(term$ptype) == storage) {
    expr_of(term)
  } else if (is_constant(term) && storage == "f64" && !is.null(term$expr)) {
    scalar_expr(as.double(term[["value"]]))
  } else {
    cast_expr(term, storage)
  }
}

double_expr <- function(term) stored_as(term, "f64")

# What R's own function makes of the operands' types.
result_ptype <- function(name, ...) {
  do.call(name, lapply(list(...), function(term) term$ptype), envir = baseenv())[0L]
}

# A constant stands for itself, so that `NA` fits any type.
common_ptype <- function(terms) {
  samples <- lapply(terms, function(term) if (is_constant(term)) term[["value"]] else term$ptype)
  vctrs::vec_ptype_common(!!!unname(samples))
}

unit_seconds <- c(secs = 1, mins = 60, hours = 3600, days = 86400, weeks = 604800)

scaled_expr <- function(expr, by) if (by == 1) expr_of(expr) else form("mul", expr, by)

# As `vctrs::vec_cast()`, to a type that is common to this one and others.
cast_term <- function(scope, term, to) {
  if (is_constant(term)) {
    return(new_constant(vctrs::vec_cast(term[["value"]], to)))
  }
  kinds <- c(term_kind(term), kind_of(to))
  expr <- if (kinds[[1L]] == "factor" && !identical(levels(term$ptype), levels(to))) {
    old_levels <- levels(term$ptype)
    lookup_expr(scope, term, if (is.factor(to)) match(old_levels, levels(to)) else old_levels)
  } else if (all(kinds == "difftime")) {
    scaled_expr(term, unit_seconds[[units(term$ptype)]] / unit_seconds[[units(to)]])
  } else if (kinds[[1L]] == kinds[[2L]]) {
    expr_of(term)
  } else {
    decline_unless(all(kinds %in% c(plain_kinds, "integer64")))
    stored_as(term, storage_of(to))
  }
  new_term(expr, to)
}

# Casts to any type. Only R can tell whether a narrower type holds the values.
cast_into <- function(scope, term, to) {
  is_wider <- function() identical(vctrs::vec_ptype2(term$ptype, to), vctrs::vec_ptype(to))
  decline_unless(is_constant(term) || is_wider())
  cast_term(scope, term, to)
}

cast_common <- function(scope, terms) {
  to <- common_ptype(terms)
  lapply(terms, function(term) cast_term(scope, term, to))
}

# Strings compare as bytes on the device, which is R's order only in this locale.
collates_bytes <- function() Sys.getlocale("LC_COLLATE") %in% c("C", "POSIX")

need_byte_order <- function() {
  decline_unless(collates_bytes(), "strings are ordered by a locale other than C")
}
