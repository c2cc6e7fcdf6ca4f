# A query is what an `am_table` holds: a list of
#
# - `plan`, a handle, and its `sources` by name;
# - `columns`: terms over the plan's result, under the user's names, and likewise `row_names`;
# - `groups`, `drops` and `is_tibble`, as dplyr has them;
# - `has_inner_join`, after which the optimizer could reorder the ties of a sort;
# - `frame`: the data frame that it equals, until a verb changes it. One that no plan can stand
#   for has nothing else.

new_query <- function(source, name, columns, ...) {
  defaults <- list(groups = character(), drops = TRUE, is_tibble = TRUE, has_inner_join = FALSE)
  given <- list(...)
  sources <- rlang::set_names(list(source), name)
  query <- list(plan = plan_step(name, "scan"), sources = sources, columns = columns)
  c(query, given, defaults[setdiff(names(defaults), names(given))])
}

inputs_query <- function(inputs, ids, names, ...) {
  name <- new_id("table")
  source <- borrowing_source(name, rlang::set_names(lapply(inputs, `[[`, "column"), ids))
  terms <- lapply(inputs, `[[`, "term")
  columns <- rlang::set_names(terms[seq_along(names)], names)
  new_query(source, name, columns, row_names = terms[length(names) + 1L][[1L]], ...)
}

# Whether its groups are just those that its values give.
has_plain_groups <- function(frame) {
  groups <- dplyr::group_vars(frame)
  drops <- dplyr::group_by_drop_default(frame)
  length(groups) == 0L || all(dplyr::group_size(frame) > 0L) ||
    dplyr::n_groups(frame) == dplyr::n_groups(dplyr::grouped_df(frame[groups], groups, drops))
}

frame_query <- function(frame) {
  names <- names(frame)
  is_named <- length(names) > 0L && !anyDuplicated(names) && all(nzchar(names) & !is.na(names))
  if (!is_named || inherits(frame, "rowwise_df") || !has_plain_groups(frame)) {
    return(list(frame = frame))
  }
  frame <- snapshot(frame)
  columns <- as.list(frame)
  row_names <- .row_names_info(frame, 0L)
  is_automatic <- is.integer(row_names) && (length(row_names) == 0L || anyNA(row_names))
  if (!is_automatic) columns <- c(columns, list(row = row_names))
  ids <- new_ids(names(columns))
  inputs_query(
    Map(vector_input, columns, ids), ids, names,
    groups = dplyr::group_vars(frame), drops = dplyr::group_by_drop_default(frame),
    is_tibble = inherits(frame, "tbl_df"), frame = frame
  )
}

on_plan <- function(name, query, ...) native(name, query$plan, source_pointers(query$sources), ...)

# The result as ChunkedArrays. Unlike an export afterwards, this works under any memory limit.
collected <- function(query) receive_columns(on_plan("plan_collect", query))

# The same table from a plan that has only the columns that its terms need, under new names.
narrowed <- function(query) {
  outputs <- rlang::env(exprs = list())
  output <- function(expr, hint) {
    id <- new_id(hint)
    outputs$exprs[[id]] <- expr
    column_expr(id)
  }
  move <- function(term, hint) {
    term$expr <- output(term$expr, hint)
    term$stored <- NULL
    if (!is.null(term$promotion_condition)) {
      term$promotion_condition <- output(term$promotion_condition, "is_double")
    }
    term
  }
  query$columns <- Map(move, query$columns, names(query$columns))
  if (!is.null(query$row_names)) query$row_names <- move(query$row_names, "row_names")
  with_step(query, "select", outputs$exprs)
}

# A data frame with the class and groups of a query's result.
shaped <- function(query, columns, row_names = NULL) {
  class <- if (query$is_tibble) c("tbl_df", "tbl")
  frame <- vctrs::new_data_frame(columns, n = vctrs::vec_size(columns[[1L]]), class = class)
  rownames(frame) <- row_names
  if (length(query$groups) > 0L) dplyr::grouped_df(frame, query$groups, query$drops) else frame
}

ptype_frame <- function(query) {
  if (is.null(query$plan)) {
    return(query$frame[0L, , drop = FALSE])
  }
  shaped(query, lapply(query$columns, function(term) term$ptype))
}

result_frame <- function(query) {
  if (!is.null(query$frame)) {
    return(if (is.null(query$plan)) query$frame else snapshot(query$frame))
  }
  query <- narrowed(query)
  results <- collected(query)
  result <- function(expr) if (!is.null(expr)) results[[expr_columns(expr)]]
  restore <- function(term) restored(term, result(term$expr), result(term$promotion_condition))
  row_names <- if (!is.null(query$row_names)) restore(query$row_names)
  shaped(query, lapply(query$columns, restore), row_names)
}

# Runs the plan, and starts another from its result, which stays on the device.
computed <- function(query) {
  if (is.null(query$plan)) {
    return(query)
  }
  query <- narrowed(query)
  result <- on_plan("plan_run", query, TRUE)
  # The result must not depend on a file any more.
  for (term in query$columns) if (!is.null(term[["values"]])) term[["values"]]()
  name <- new_id("table")
  source <- am_plan_source(name, result)
  fresh <- new_query(source, name, query$columns)[c("plan", "sources", "has_inner_join")]
  query[names(fresh)] <- fresh
  query
}

# dplyr slices rows with vctrs, which gives a time its standard attributes, and drops row names
# that are numbers.
with_sliced_types <- function(query) {
  if (is.integer(query$row_names$ptype)) query$row_names <- NULL
  for (at in which(vapply(query$columns, is_kind, NA, time_kinds))) {
    query$columns[[at]]$ptype <- vctrs::vec_slice(query$columns[[at]]$ptype, 0L)
  }
  query
}
