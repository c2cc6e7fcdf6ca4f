# Queries of the arrow package's objects. Their columns are those that arrow gives R.

is_dictionary_type <- function(type) inherits(type, "DictionaryType")

# arrow crashes when asked for the type of an extension that only its C++ library defines, as UUID.
is_foreign <- function(field) grepl("extension<", field$ToString(), fixed = TRUE)

# Whether a type is or holds an extension type, or holds a factor.
holds_class <- function(type) {
  is_classed <- function(field) is_dictionary_type(field$type) || holds_class(field$type)
  inherits(type, "ExtensionType") || any(vapply(type$fields(), is_classed, NA))
}

# The columns that arrow gives a class or attributes which their storage does not imply.
classed_names <- function(schema) {
  has_class <- vapply(schema$fields, function(field) holds_class(field$type), NA)
  described <- names(Filter(Negate(is.null), schema$metadata[["r"]]$columns))
  names(schema)[has_class | names(schema) %in% described]
}

# arrow warns where it cannot apply a whole frame's metadata, such as its groups, to one column.
only_column <- function(frame) suppressWarnings(.subset2(frame, 1L))

arrow_query <- function(table) {
  if (length(names(table)) == 0L || anyDuplicated(names(table))) {
    fail("`x` must have at least one column, and no name twice")
  }
  foreign <- Find(is_foreign, table$schema$fields)
  if (!is.null(foreign)) {
    fail("arrow cannot convert the column ", foreign$ToString(), " to R", class = "unsupported")
  }
  classed <- classed_names(table$schema)
  input <- function(column, name, id) {
    if (name %in% classed) {
      rlang::local_options(arrow.use_altrep = FALSE)
      return(vector_input(only_column(as.data.frame(table[name])), id))
    }
    term <- if (!is_dictionary_type(column$type)) arrow_term(column$type, id)
    if (is.null(term) || term_kind(term) == "other") {
      return(vector_input(to_vector(arrow::as_chunked_array(column)), id))
    }
    list(term = term, column = snapshot_chunks(column))
  }
  ids <- new_ids(names(table))
  inputs <- Map(input, table$columns, names(table), ids)
  downcast(inputs_query(inputs, ids, names(table)), table$schema$fields)
}

# `snapshot()` for a ChunkedArray, whose numbers may be those of R's vectors.
snapshot_chunks <- function(column) {
  may_borrow <- column$type$ToString() %in% c("int32", "int64", "double", "uint8")
  is_editable <- function(chunk) isTRUE(chunk$data()$buffers[[2L]]$is_mutable)
  if (!may_borrow || !any(vapply(column$chunks, is_editable, NA))) {
    return(column)
  }
  arrow::chunked_array(do.call(arrow::concat_arrays, column$chunks))
}

# What the arrow package has yet to read or compute.
lazy_arrow_classes <- c("Dataset", "arrow_dplyr_query", "RecordBatchReader")

lazy_arrow_query <- function(x, int96_unit) {
  paths <- dataset_paths(x)
  if (!is.null(paths)) {
    return(parquet_query(paths, int96_unit))
  }
  report_fallback("The ", class(x)[[1L]], " is run by arrow: it is no plain scan of Parquet files")
  query <- arrow_query(arrow::as_arrow_table(x))
  if (inherits(x, "arrow_dplyr_query")) {
    query$groups <- as.character(dplyr::group_vars(x))
    query$drops <- dplyr::group_by_drop_default(x)
  }
  query
}

# arrow converts a column of wide integers to R's integers if they all fit.
downcast <- function(query, fields) {
  types <- vapply(fields, function(field) field$type$ToString(), "")
  wide <- c("uint32", "uint64", if (!isFALSE(getOption("arrow.int64_downcast"))) "int64")
  at <- which(types %in% wide & vapply(query$columns, function(term) !is.null(term$stored), NA))
  if (length(at) == 0L) {
    return(query)
  }
  has_large <- function(term) aggregate_expr("any", form("not", fits_integer(double_expr(term))))
  found <- collected_aggregates(query, lapply(query$columns[at], has_large))
  for (column in at[!vapply(found, function(flag) isTRUE(to_vector(flag)), NA)]) {
    stored <- query$columns[[column]]$stored
    expr <- cast_expr(stored[[1L]], "i32")
    query$columns[[column]] <- new_term(expr, integer(), stored = stored)
  }
  query
}
