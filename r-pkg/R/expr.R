# Expressions, which are handles on the Rust library's trees.

column_expr <- function(id) inquire("column_expr", id)

null_expr <- function(type, zone = "") inquire("null_expr", type, zone)

# A number as a literal of this type. The types "int" and "float" adapt to the other operands.
number_expr <- function(number, type = "int", zone = "") {
  if (!inherits(number, "integer64")) number <- as.double(number)
  inquire("number_expr", number, type, zone)
}

# What the device stores for each element of a vector.
stored_values <- function(values) {
  switch(storage_of(values),
    f64 = as.double(unclass(values)),
    str = if (is_text(values)) enc2utf8(values) else fail("a string is not valid UTF-8"),
    i64 = values,
    as.vector(unclass(values))
  )
}

# Where a vector has `NA`, as opposed to NaN.
are_null <- function(values) is.na(values) & !(is.double(values) & is.nan(values))

scalar_expr <- function(value) {
  value <- stored_values(value)
  if (are_null(value)) null_expr(storage_of(value)) else inquire("literal_expr", value)
}

# The expression of a term, or the literal for an R value.
expr_of <- function(operand) {
  if (is.atomic(operand)) {
    return(scalar_expr(operand))
  }
  if (!is.list(operand)) {
    return(operand)
  }
  decline_unless(!is.null(operand$expr), "a value from R must be a plain vector of length 1")
  if (term_kind(operand) == "other") {
    class <- class(operand$ptype)[[1L]]
    decline(sprintf("a column of class %s, with its attributes, cannot be computed on", class))
  }
  operand$expr
}

# A call of one of the library's functions. Each operand is an expression, a term or an R value.
form <- function(name, ...) inquire("call_expr", name, lapply(list(...), expr_of))

cast_expr <- function(operand, ...) form("cast", operand, null_expr(...))

either <- function(...) Reduce(function(a, b) form("or_kleene", a, b), list(...))

both <- function(...) Reduce(function(a, b) form("and_kleene", a, b), list(...))

is_true_expr <- function(condition) form("fill_null", condition, FALSE)

# A null condition chooses `no`.
pick_expr <- function(condition, yes, no) form("if_else", is_true_expr(condition), yes, no)

# Without an operand, "count" counts rows. `parameter` is the position of a quantile.
aggregate_expr <- function(fn, operand = NULL, parameter = 0) {
  inquire("aggregate_expr", fn, if (!is.null(operand)) expr_of(operand), parameter)
}

# A key to sort by is a list of an expression and whether it descends.
ascending <- function(exprs) lapply(unname(exprs), list, FALSE)

key_exprs <- function(order) lapply(order, `[[`, 1L)

key_directions <- function(order) vapply(order, `[[`, NA, 2L)

# An aggregate or window function within the partitions of `keys`, and in the `order` of sort keys.
over_expr <- function(call, keys = list(), order = list()) {
  inquire("over_expr", call, keys, key_exprs(order), key_directions(order))
}

window_expr <- function(fn, operand = NULL, keys = list(), order = list(), n = 1L) {
  call <- inquire("window_expr", fn, if (!is.null(operand)) expr_of(operand), n)
  over_expr(call, keys, order)
}

# Its calls, columns and literals. A part that is used twice counts twice.
expr_size <- function(expr) inquire("expr_size", expr)

expr_columns <- function(expr) inquire("expr_columns", expr)

# The position of the first of `table` that is the same expression, or 0.
match_expr <- function(expr, table) inquire("match_expr", expr, table)
