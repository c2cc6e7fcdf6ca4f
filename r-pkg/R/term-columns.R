# Terms for columns, and columns for terms.

ticks_per_second <- function(type) 1000^type$unit()

# The term for an R vector, and the column that a source holds for it.
vector_input <- function(x, id) {
  kind <- kind_of(x)
  if (kind == "other" || (kind == "character" && !is_text(x))) {
    term <- new_term(column_expr(id), vctrs::vec_slice(x, 0L), values = function() x)
    return(list(term = term, column = seq_len(vctrs::vec_size(x))))
  }
  column <- if (kind == "factor") as.integer(x) else if (kind %in% time_kinds) as.double(x) else x
  term <- new_term(column_expr(id), x[0L])
  if (kind == "integer") term$stored <- list(term$expr, "int")
  list(term = term, column = column)
}

# The term for a column of an Arrow type: what arrow converts it to, with int64 as integer64.
arrow_term <- function(type, id) {
  column <- column_expr(id)
  converted <- function() to_vector(arrow::chunked_array(type = type))
  seconds <- function(ticks) form("div", cast_expr(cast_expr(column, "i64"), "f64"), ticks)
  whole <- function(storage, ptype) {
    new_term(cast_expr(column, storage), ptype, stored = list(column, "int"))
  }
  switch(names(arrow::Type)[match(type$id, unlist(arrow::Type))],
    BOOL = new_term(column, logical()),
    INT8 = , INT16 = , INT32 = , UINT8 = , UINT16 = whole("i32", integer()),
    INT64 = whole("i64", bit64::integer64()),
    UINT32 = , UINT64 = whole("f64", double()),
    DOUBLE = new_term(column, double()),
    HALF_FLOAT = , FLOAT = , DECIMAL32 = , DECIMAL64 = , DECIMAL128 = {
      new_term(cast_expr(column, "f64"), double())
    },
    STRING = , LARGE_STRING = , STRING_VIEW = new_term(column, character()),
    DATE32 = new_term(
      cast_expr(cast_expr(column, "i32"), "f64"), .Date(double()),
      stored = list(column, "date32")
    ),
    DATE64 = new_term(seconds(1000), converted()),
    TIMESTAMP = , DURATION = new_term(seconds(ticks_per_second(type)), converted()),
    new_term(column, converted())
  )
}

# An expression for a term in the Arrow type that converts to it.
arrow_expr <- function(term) {
  finite <- function(expr) form("if_else", is_finite_expr(term), expr, null_expr("f64"))
  microseconds <- function(seconds, ...) {
    cast_expr(cast_expr(finite(form("round", scaled_expr(term, 1e6 * seconds))), "i64"), ...)
  }
  switch(term_kind(term),
    Date = cast_expr(cast_expr(finite(form("floor", term)), "i32"), "date32"),
    difftime = microseconds(unit_seconds[[units(term$ptype)]], "(duration us)"),
    POSIXct = microseconds(1, "(timestamp us)", enc2utf8(c(attr(term$ptype, "tzone"), "")[[1L]])),
    factor = decline(),
    expr_of(term)
  )
}

# The R vector for a term, from the computed columns of its expression and its promotion condition.
restored <- function(term, column, promotion_condition = NULL) {
  kind <- term_kind(term)
  if (kind == "integer64") rlang::local_options(arrow.int64_downcast = FALSE)
  x <- to_vector(column)
  if (!is.null(term[["values"]])) {
    return(vctrs::vec_slice(term[["values"]](), x))
  }
  if (kind %in% c(time_kinds, "factor")) {
    storage.mode(x) <- typeof(term$ptype)
    attributes(x) <- attributes(term$ptype)
  }
  if (!is.null(promotion_condition) && !any(to_vector(promotion_condition), na.rm = TRUE)) {
    x <- as.integer(x)
  }
  if (!is.null(term$label)) names(x) <- rep(term$label, length(x))
  x
}
