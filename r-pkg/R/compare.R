comparisons <- c(`==` = "eq", `!=` = "ne", `<` = "lt", `<=` = "le", `>` = "gt", `>=` = "ge")
comparisons[comparisons] <- comparisons

#' Compare a column with a value or another column
#'
#' `NA` gives `NA`. `NaN` is a value that equals nothing, as in IEEE 754. For R's own rules, use the
#' operators on an `am_array`.
#'
#' @param x A column; see [am_array()].
#' @param op One of `== != < <= > >=`, or `eq ne lt le gt ge`.
#' @param y One number, logical, `integer64`, `Date` or `POSIXct`; or a column of the type and
#'   length of `x`.
#' @return A logical `am_array`.
#' @examplesIf am_available()
#' as.vector(am_compare(c(1L, NA, 4L), ">", 2.5))
#' @export
am_compare <- function(x, op, y) {
  op <- comparisons[[choice(op, names(comparisons))]]
  x <- am_array(x)
  if (is.null(y) || is.atomic(y) && length(y) == 0L && length(x) > 0L) {
    fail("`y` is empty")
  }
  if (!is.atomic(y) || length(y) != 1L) {
    return(native("compare", x, op, am_array(y)))
  }
  if (inherits(y, c("Date", "POSIXct", "difftime"))) {
    value <- arrow_chunks(y)[[1L]]
    return(on_device(function() routine("compare_value", x, op, send(value))))
  }
  if (!is.numeric(y) && !is.logical(y)) {
    fail("`y` must be a number, a logical or a column, not ", shown(y), "; see am_equals()")
  }
  if (is_missing_value(y)) {
    return(apply_function(op, x, y))
  }
  format <- inquire("type_format", x)
  column <- if (format == "b") call_function("cast", x, null_expr("i8")) else x
  call_function(op, column, exact_literal(y, format))
}

# `y` as a literal that compares exactly with a column of this format.
exact_literal <- function(y, format) {
  if (inherits(y, "integer64")) {
    return(number_expr(y, if (format %in% c("e", "f")) "f64" else "int"))
  }
  y <- as.double(y)
  is_whole <- is.finite(y) && y == trunc(y) && y >= -2^63 && y < 2^64
  number_expr(y, if (format %in% c("e", "f", "g")) "f64" else if (is_whole) "int" else "float")
}
