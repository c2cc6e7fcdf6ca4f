# Arrow arrays to and from the Rust library, over the C Data Interface.

# The owner of an exchange that holds `array`.
send <- function(array) {
  exchange <- inquire("new_exchange")
  array$export_to_c(exchange$array, exchange$schema)
  exchange$owner
}

send_type <- function(type) {
  if (!inherits(type, "DataType")) {
    fail("`type` must be an arrow data type, such as arrow::int32(), not ", shown(type))
  }
  exchange <- inquire("new_exchange")
  type$export_to_c(exchange$schema)
  exchange$owner
}

receive <- function(exchange) {
  arrow::Array$import_from_c(exchange$array, exchange$schema)
}

receive_columns <- function(columns) {
  lapply(columns, function(chunks) do.call(arrow::chunked_array, lapply(chunks, receive)))
}

# One or more Arrow arrays of one type. An R vector's values stay where they are.
arrow_chunks <- function(x, type = NULL) {
  convert <- function() {
    if (!inherits(x, "ChunkedArray")) {
      return(list(arrow::as_arrow_array(x, type = type)))
    }
    chunks <- if (x$num_chunks > 0L) x$chunks else list(arrow::concat_arrays(type = x$type))
    lapply(chunks, arrow::as_arrow_array, type = type)
  }
  if (is.null(x)) {
    fail("a column cannot be NULL")
  }
  strings <- if (is.factor(x)) levels(x) else x
  if (is.character(strings) && !is_text(strings)) {
    fail("cannot make a column of strings that are not valid UTF-8; see iconv()")
  }
  # arrow would convert the caller's own vector, in place.
  if (is.character(x)) x <- enc2utf8(x)
  if (inherits(x, time_kinds)) x <- arrow_times(x)
  tryCatch(convert(), error = function(error) {
    fail("cannot make a column of ", shown(x), ": ", conditionMessage(error))
  })
}

# arrow cuts a difftime to whole seconds, and makes its earliest time of one that it cannot hold.
arrow_times <- function(x) {
  is_span <- inherits(x, "difftime")
  numbers <- if (is_span) as.double(x, units = "secs") else as.double(x)
  most <- if (inherits(x, "Date")) .Machine$integer.max else 9.2e12
  if (max(0, abs(numbers), na.rm = TRUE) > most) {
    fail("cannot make a column of ", shown(x), " that is infinite, or too large for Arrow")
  }
  if (is_span) {
    ticks <- arrow::Array$create(bit64::as.integer64(round(1e6 * numbers)))
    return(ticks$cast(arrow::duration("us")))
  }
  if (anyNA(numbers)) x[is.na(numbers)] <- NA
  x
}

arrow_type <- function(x) {
  exchange <- inquire("export_type", x)
  type <- arrow::Field$import_from_c(exchange$schema)$type
  if (is_ordered(x)) arrow::dictionary(type$index_type, type$value_type, ordered = TRUE) else type
}

# A vector in R's own memory. One that arrow only wraps would hold on to device memory, which a
# forked child cannot read.
to_vector <- function(array) {
  before <- options(arrow.use_altrep = FALSE)
  on.exit(options(before))
  array$as_vector()
}
