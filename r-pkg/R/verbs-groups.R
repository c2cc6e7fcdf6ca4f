# The verbs that make groups and summarise them.

# Adds the keys that are computed, which see no groups. A name must be a column's.
with_keys <- function(query, quosures) {
  known <- c(names(query$columns), names(quosures))
  for (quosure in quosures[!rlang::have_name(quosures)]) {
    expr <- rlang::quo_squash(quosure)
    decline_unless(!is.symbol(expr) || as.character(expr) %in% known)
  }
  mutated(query, quosures)
}

grouped <- function(query, quosures, adds, drops) {
  require_c_locale()
  result <- with_keys(query, quosures)
  query <- result$query
  query$groups <- union(if (adds) query$groups, result$assigned)
  query$drops <- drops || length(query$groups) == 0L
  query$is_tibble <- TRUE
  query$row_names <- NULL
  query
}

#' @exportS3Method dplyr::group_by
group_by.am_table <- function(.data, ..., .add = FALSE,
                              .drop = dplyr::group_by_drop_default(.data)) {
  run_verb(
    "group_by", .data,
    function(query) grouped(query, verb_arguments(...), flag_setting(.add), flag_setting(.drop)),
    function(frame) dplyr::group_by(frame, ..., .add = .add, .drop = .drop)
  )
}

#' @exportS3Method dplyr::ungroup
ungroup.am_table <- function(x, ...) {
  by_plan <- function(query) {
    if (...length() == 0L) {
      return(rearranged(query, dplyr::ungroup))
    }
    at <- dots_selected(query, rlang::enquos(...), allow_rename = FALSE)
    rearranged(query, function(frame) dplyr::ungroup(frame, dplyr::all_of(unname(at))))
  }
  run_verb("ungroup", x, by_plan, function(frame) dplyr::ungroup(frame, ...))
}

# Its columns are the summaries so far. A column of the rows has many values for a group.
summary_scope <- function(query, groups = character()) {
  scope <- rows <- new_scope(query, groups)
  scope$rows <- rows
  scope$stage <- new_stage()
  scope$aggregates <- new_stage()
  scope$visible <- query$columns
  scope$keys <- list()
  scope$columns[] <- list(function() decline("a column is used outside an aggregate"))
  scope$expands <- has_empty_groups(query)
  scope
}

# Joins the groups to every combination that `.drop = FALSE` keeps: under each value of the keys
# before it, a factor has all its levels and any other key at least `NA`.
with_empty_groups <- function(query, rows) {
  stage <- new_stage()
  # A constant key stands above the first, so that even a table without rows has a group.
  ids <- c(new_id("root"), names(rows$keys))
  keys <- lapply(ids, column_expr)
  outputs <- rlang::set_names(c(expr_of(TRUE), keys[-1L]), ids)
  found <- function(count) plan_step(query$plan, "group_by", outputs[seq_len(count + 1L)], list())
  join <- function(left, right, how, on) plan_step(left, "join", right, how, on, on, TRUE)
  grid <- side_table(stage, rlang::set_names(list(TRUE), ids[[1L]]))
  for (at in seq_along(rows$keys)) {
    ptype <- rows$columns[[rows$groups[[at]]]]$ptype
    if (is.factor(ptype)) {
      codes <- side_table(stage, rlang::set_names(list(seq_along(levels(ptype))), ids[[at + 1L]]))
      grid <- join(join(grid, codes, "cross", list()), found(at), "full", keys[seq_len(at + 1L)])
    } else {
      grid <- join(grid, found(at), "left", keys[seq_len(at)])
    }
  }
  query$plan <- join(grid, query$plan, "left", keys[-1L])
  staged(query, stage)
}

# The plan of a summary's scope: a row for each group, in no order.
summarised <- function(scope) {
  count_over(scope)
  query <- staged(scope$query, scope$rows$stage)
  query <- with_step(query, "group_by", scope$rows$keys, scope$aggregates$outputs)
  if (scope$expands) query <- with_empty_groups(query, scope$rows)
  staged(query, scope$stage)
}

# A later argument sees a summary by its name. Inside an aggregate, it is a window over the rows.
with_summaries <- function(scope, outputs) {
  terms <- lapply(outputs, function(output) output(scope))
  rows <- scope$rows
  for (name in names(terms)) {
    decline_unless(!name %in% scope$groups && !is_removal(terms[[name]]))
    term <- as_column(terms[[name]], is_combined = TRUE)
    scope$visible[[name]] <- scope$summaries[[name]] <- term
    scope$columns[[name]] <- c(term, is_scalar = TRUE)
  }
  scope$rows$columns[names(outputs)] <- lapply(outputs, function(output) function() output(rows))
  scope
}

# The number of the row in which each group first appears.
first_row <- function(scope) over(scope, "min", window_expr("row_number"))

summary_query <- function(query, quosures, groups) {
  scope <- summary_scope(query, groups)
  for (at in seq_along(quosures)) {
    outputs <- argument_outputs(quosures[[at]], rlang::names2(quosures)[[at]], scope)
    scope <- with_summaries(scope, outputs)
  }
  key_column <- function(term, id) {
    promotion <- if (!is.null(term$promotion_condition)) {
      summary_promotion(term$promotion_condition, scope)
    }
    new_term(column_expr(id), vctrs::vec_slice(term$ptype, 0L), promotion_condition = promotion)
  }
  order <- lapply(names(scope$rows$keys), column_expr)
  if (length(groups) > 0L && length(query$groups) == 0L) order <- list(first_row(scope))
  keys <- Map(key_column, query$columns[groups], names(scope$rows$keys))
  columns <- all_materialized(c(keys, scope$summaries), scope$stage)
  add_sort(scope$stage, ascending(order))
  query <- summarised(scope)
  query$columns <- columns
  query$row_names <- NULL
  query$has_inner_join <- FALSE
  query
}

#' @exportS3Method dplyr::summarise
summarise.am_table <- function(.data, ..., .by = NULL, .groups = NULL) {
  by <- rlang::enquo(.by)
  # dplyr tells of the groups that remain only in a call from the top level.
  is_direct <- identical(topenv(parent.frame()), globalenv())
  rlang::local_options(dplyr.summarise.inform = getOption("dplyr.summarise.inform", is_direct))
  by_plan <- function(query) {
    decline_unless(!identical(.groups, "rowwise") && (is.null(.groups) || rlang::quo_is_null(by)))
    result <- summary_query(query, verb_arguments(...), grouping(query, by))
    result$groups <- dplyr::group_vars(dplyr::summarise(ptype_frame(query), .groups = .groups))
    result$drops <- result$drops || length(result$groups) == 0L
    result
  }
  run_verb("summarise", .data, by_plan, function(frame) {
    dplyr::summarise(frame, ..., .by = !!by, .groups = .groups)
  })
}

# The quosure that counts, under the name that dplyr gives it beside these columns.
counter <- function(wt, name, taken) {
  if (is.null(name)) {
    name <- "n"
    while (name %in% taken) name <- paste0("n", name)
    if (name != "n") rlang::inform(sprintf("Storing counts in `%s`, as `n` is in the input.", name))
  }
  count <- rlang::quo(sum(!!wt, na.rm = TRUE))
  if (rlang::quo_is_null(wt)) count <- rlang::quo(dplyr::n())
  rlang::set_names(list(count), string_setting(name))
}

by_count <- function(query, count, sorts) {
  if (!flag_setting(sorts)) {
    return(query)
  }
  sorted(query, new_stage(), list(sort_key(query$columns[[names(count)]], descends = TRUE)))
}

tallied <- function(query, wt, sorts, name) {
  count <- counter(wt, name, query$groups)
  by_count(summary_query(query, count, query$groups), count, sorts)
}

#' @exportS3Method dplyr::count
count.am_table <- function(x, ..., wt = NULL, sort = FALSE, name = NULL,
                           .drop = dplyr::group_by_drop_default(x)) {
  wt <- rlang::enquo(wt)
  by_plan <- function(query) {
    keyed <- grouped(query, verb_arguments(...), adds = TRUE, flag_setting(.drop))
    result <- tallied(keyed, wt, sort, name)
    result[c("groups", "drops", "is_tibble")] <- query[c("groups", "drops", "is_tibble")]
    result
  }
  run_verb("count", x, by_plan, function(frame) {
    dplyr::count(frame, ..., wt = !!wt, sort = sort, name = name, .drop = .drop)
  })
}

#' @exportS3Method dplyr::tally
tally.am_table <- function(x, wt = NULL, sort = FALSE, name = NULL) {
  wt <- rlang::enquo(wt)
  by_plan <- function(query) {
    query <- tallied(query, wt, sort, name)
    query$groups <- utils::head(query$groups, -1L)
    query$drops <- query$drops || length(query$groups) == 0L
    query
  }
  run_verb("tally", x, by_plan, function(frame) dplyr::tally(frame, !!wt, sort, name))
}

#' @exportS3Method dplyr::add_count
add_count.am_table <- function(x, ..., wt = NULL, sort = FALSE, name = NULL) {
  wt <- rlang::enquo(wt)
  by_plan <- function(query) {
    decline_unless(!".drop" %in% ...names())
    keyed <- with_keys(query, verb_arguments(...))
    query <- keyed$query
    if (...length() > 0L) query$row_names <- NULL
    count <- counter(wt, name, names(query$columns))
    by_count(mutated(query, count, union(query$groups, keyed$assigned))$query, count, sort)
  }
  run_verb("add_count", x, by_plan, function(frame) {
    dplyr::add_count(frame, ..., wt = !!wt, sort = sort, name = name)
  })
}
