# Runs one of R's functions on columns, by the rules that the dplyr verbs follow.

array_input <- function(x, id) {
  type <- arrow_type(x)
  if (!is_dictionary_type(type)) {
    return(list(term = arrow_term(type, id), column = x))
  }
  codes <- form("add", cast_expr(column_expr(id), "i32"), 1L)
  list(term = new_term(codes, as.vector(am_slice(x, 0, 0))), column = level_codes(x))
}

array_ptype <- function(x) array_input(x, "x")$term$ptype

# `as.vector()` makes small int64 values integers, which have other rules.
as_r <- function(x) {
  rlang::local_options(arrow.int64_downcast = FALSE)
  if (is_am_array(x)) as.vector(x) else x
}

# A query of the operands that are columns, and a term for each operand.
operand_terms <- function(operands, are_vectors) {
  rows <- max(vapply(operands[vapply(operands, is_am_array, NA)], length, 0))
  ids <- new_ids(rep("x", length(operands)))
  input <- function(x, id) {
    if (is_am_array(x) && length(x) == rows) {
      array_input(x, id)
    } else if (are_vectors && length(x) == rows && rows != 1) {
      vector_input(snapshot(x), id)
    } else {
      list(term = new_constant(as_r(x)))
    }
  }
  inputs <- Map(input, operands, ids)
  is_column <- !vapply(inputs, function(operand) is.null(operand$column), NA)
  query <- inputs_query(inputs[is_column], ids[is_column], ids[is_column])
  list(query = query, terms = lapply(inputs, function(operand) operand$term))
}

run_in_r <- function(name, operands) {
  result <- do.call(name, lapply(operands, as_r), envir = asNamespace("stats"))
  report_fallback("`", name, "()` is run by R: it has no translation for these arguments")
  result
}

translations <- new.env(parent = emptyenv())
max_translations <- 1000L

# All that the translation of a call depends on, or `NULL` unless each operand is one value or a
# column without levels, and the columns are equally long.
translation_key <- function(name, operands) {
  rows <- NULL
  for (at in seq_along(operands)) {
    x <- operands[[at]]
    if (is_am_array(x)) {
      rows <- c(rows, inquire("row_count", x))
      format <- inquire("type_format", x)
      if (startsWith(format, "+") || any(format == index_formats) && is_dictionary(x)) {
        return(NULL)
      }
      operands[[at]] <- list(format)
    } else if (!is.atomic(x) || length(x) != 1L) {
      return(NULL)
    }
  }
  if (all(rows == rows[[1L]])) {
    settings <- c(Sys.getlocale("LC_COLLATE"), Sys.getenv("TZ"))
    rlang::hash(list(name, operands, rows[[1L]] == 1, settings))
  }
}

# What `translate` makes of the operands' query and terms, or `NULL`. In place of its `query` the
# list has a `plan` and `sources`, as the library takes them. Translating takes milliseconds, so the
# result is kept for the next call like this one.
translated <- function(name, operands, are_vectors, translate) {
  key <- translation_key(name, operands)
  known <- if (!is.null(key)) translations[[key]]
  if (!is.null(known)) {
    columns <- operands[known$are_columns]
    known$sources <- list(inquire("new_source", known$table, known$ids, columns))
    return(known)
  }
  terms <- operand_terms(operands, are_vectors)
  result <- tryCatch(translate(terms), error = function(error) NULL)
  if (is.null(result)) {
    return(NULL)
  }
  query <- result$query
  result$query <- NULL
  result$plan <- query$plan
  if (!is.null(key) && length(query$sources) == 1L) {
    if (length(translations) >= max_translations) {
      rm(list = names(translations), envir = translations)
    }
    translations[[key]] <- c(result, list(
      table = names(query$sources), ids = names(query$columns),
      are_columns = vapply(operands, is_am_array, NA)
    ))
  }
  c(result, list(sources = source_pointers(query$sources)))
}

# An R function of columns, by its rule. `are_vectors` lets R's vectors be columns too.
elementwise <- function(name, operands, are_vectors = FALSE) {
  translation <- translated(name, operands, are_vectors, function(inputs) {
    decline_unless(!is.null(named_rule(name)))
    scope <- new_scope(inputs$query)
    term <- apply_rule(named_rule(name), inputs$terms, scope)
    exprs <- c(value = arrow_expr(term), warns = term$deferred_warning[1L])
    list(query = with_step(staged(inputs$query, scope$stage), "select", exprs), term = term)
  })
  if (is.null(translation)) {
    return(am_array(run_in_r(name, operands)))
  }
  result <- native("plan_run", translation$plan, translation$sources, TRUE)
  if (!is.null(translation$term$deferred_warning) && isTRUE(am_max(result$warns) == 1)) {
    warning(translation$term$deferred_warning[[2L]], call. = FALSE)
  }
  result$value
}

# An aggregate of a column as an R value, or `NULL` without a translation. An extreme of no values
# is an empty vector.
reduced <- function(name, x, ...) {
  translation <- translated(name, list(x, ...), FALSE, function(inputs) {
    scope <- summary_scope(inputs$query)
    term <- apply_rule(named_rule(name), inputs$terms, scope)
    exprs <- c(
      value = term$expr, promotion_condition = term$promotion_condition,
      warns = term$deferred_warning[1L]
    )
    query <- with_step(summarised(scope), "select", exprs)
    query$columns <- inputs$query$columns
    list(query = query, term = term, ptype = inputs$terms[[1L]]$ptype)
  })
  if (is.null(translation)) {
    return(NULL)
  }
  result <- receive_columns(native("plan_collect", translation$plan, translation$sources))
  if (!is.null(translation$term$deferred_warning) && isTRUE(to_vector(result$warns))) {
    if (name %in% c("min", "max")) {
      return(translation$ptype)
    }
    warning(translation$term$deferred_warning[[2L]], call. = FALSE)
  }
  restored(translation$term, result$value, result$promotion_condition)
}
