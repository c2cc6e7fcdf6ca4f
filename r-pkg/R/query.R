#' Run a fused query
#'
#' Evaluates a filter with a projection or aggregates, written in arrowmetal's expression language.
#'
#' @param text A `(query ...)` form.
#' @param columns A named list or data frame of equally long columns; see [am_array()].
#' @return A named list of `am_array`.
#' @examplesIf am_available()
#' text <- '(query (filter (gt (col "a") (int 1))) (aggregate (sum "total" (col "b"))))'
#' as.vector(am_query(text, list(a = 1:3, b = c(10, 20, 30)))$total)
#' @export
am_query <- function(text, columns) {
  columns <- lapply(named_columns(columns), am_array)
  native("query", string(text), names(columns), columns)
}

# A function of the core, by its name. Each operand is a column or a literal.
call_function <- function(name, ...) {
  native("call_function", name, list(...))
}

# A function of the expression language. An R vector of length 1 stands for every row.
apply_function <- function(name, ...) {
  operands <- list(...)
  is_value <- vapply(operands, function(x) is.atomic(x) && length(x) == 1L, NA)
  is_value[[1L]] <- is_value[[1L]] && !all(is_value)
  operands[!is_value] <- lapply(operands[!is_value], am_array)
  beside <- operands[[max(which(!is_value))]]
  # A column of Arrow's Null type takes the type of the others, as NA does in R.
  is_null <- is_value & vapply(operands, is_missing_value, NA)
  if (any(is_null)) {
    operands[is_null] <- list(am_array(vctrs::unspecified(length(beside))))
    is_value <- is_value & !is_null
  }
  operands[is_value] <- lapply(operands[is_value], literal_beside, beside = beside)
  native("call_function", name, operands)
}

is_missing_value <- function(x) {
  is.atomic(x) && length(x) == 1L && is.na(x) && !(is.double(x) && is.nan(x))
}

literal_beside <- function(value, beside) {
  if (is.character(value) || is.factor(value)) {
    scalar_expr(as.character(value))
  } else if (is.logical(value)) {
    scalar_expr(as.vector(value))
  } else if (inherits(value, "Date")) {
    number_expr(floor(unclass(value)), "date32")
  } else if (inherits(value, "POSIXct")) {
    number_expr(round(unclass(value) * 1e6), "(timestamp us)", "UTC")
  } else if (is.numeric(value)) {
    # Beside a condition alone, a double stays one.
    format <- am_format(beside)
    exact_literal(value, if (format == "b" && identical(class(value), "numeric")) "g" else format)
  } else {
    fail("a value cannot be ", shown(value), class = "unsupported")
  }
}
