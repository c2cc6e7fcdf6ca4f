# The verbs that choose, name and compute columns.

# Runs a verb of dplyr's that only moves and names columns, on a row of their positions.
rearranged <- function(query, verb) {
  row <- rlang::set_names(as.list(seq_along(query$columns)), names(query$columns))
  positions <- verb(shaped(query, row))
  query$columns <- rlang::set_names(query$columns[unlist(positions)], names(positions))
  query$groups <- dplyr::group_vars(positions)
  if (length(query$groups) == 0L) query$drops <- TRUE
  query
}

dots_selected <- function(query, quosures, ...) {
  selected(rlang::quo(c(!!!quosures)), query$columns, ...)
}

#' @exportS3Method dplyr::select
select.am_table <- function(.data, ...) {
  by_plan <- function(query) {
    at <- dots_selected(query, rlang::enquos(...))
    rearranged(query, function(frame) dplyr::select(frame, dplyr::all_of(at)))
  }
  run_verb("select", .data, by_plan, function(frame) dplyr::select(frame, ...))
}

#' @exportS3Method dplyr::rename
rename.am_table <- function(.data, ...) {
  by_plan <- function(query) {
    at <- dots_selected(query, rlang::enquos(...), tidyselect::eval_rename)
    rearranged(query, function(frame) dplyr::rename(frame, dplyr::all_of(at)))
  }
  run_verb("rename", .data, by_plan, function(frame) dplyr::rename(frame, ...))
}

#' @exportS3Method dplyr::rename_with
rename_with.am_table <- function(.data, .fn, .cols = dplyr::everything(), ...) {
  cols <- rlang::enquo(.cols)
  by_plan <- function(query) {
    at <- unname(selected(cols, query$columns, allow_rename = FALSE))
    rearranged(query, function(frame) dplyr::rename_with(frame, .fn, dplyr::all_of(at), ...))
  }
  run_verb("rename_with", .data, by_plan, function(frame) {
    dplyr::rename_with(frame, .fn, !!cols, ...)
  })
}

relocated <- function(query, at, before, after) {
  place <- function(quosure) {
    if (!rlang::quo_is_null(quosure)) unname(selected(quosure, query$columns))
  }
  before <- place(before)
  after <- place(after)
  rearranged(query, function(frame) {
    dplyr::relocate(frame, dplyr::all_of(at), .before = !!before, .after = !!after)
  })
}

#' @exportS3Method dplyr::relocate
relocate.am_table <- function(.data, ..., .before = NULL, .after = NULL) {
  before <- rlang::enquo(.before)
  after <- rlang::enquo(.after)
  run_verb(
    "relocate", .data,
    function(query) relocated(query, dots_selected(query, rlang::enquos(...)), before, after),
    function(frame) dplyr::relocate(frame, ..., .before = !!before, .after = !!after)
  )
}

#' @exportS3Method dplyr::pull
pull.am_table <- function(.data, var = -1, name = NULL, ...) {
  query <- query_of(.data)
  name <- rlang::enquo(name)
  var <- tidyselect::vars_pull(names(.data), {{ var }})
  name <- if (!rlang::quo_is_null(name)) tidyselect::vars_pull(names(.data), !!name)
  if (!is.null(query$frame)) {
    return(snapshot(dplyr::pull(query$frame, !!var, !!name, ...)))
  }
  query$columns <- query$columns[unique(c(var, name))]
  query$groups <- character()
  dplyr::pull(result_frame(query), !!var, !!name, ...)
}

verb_arguments <- function(...) rlang::enquos(..., .ignore_empty = "all")

# A term as a column of a table. `is_combined` says that dplyr would join it from pieces.
as_column <- function(term, is_combined) {
  if (is_constant(term)) expr_of(term)
  is_combined <- is_combined || is_constant(term)
  kept <- c("expr", "ptype", "stored", "promotion_condition", "values", "label")
  term <- term[intersect(names(term), kept)]
  if (is_combined && is_kind(term, time_kinds)) term$ptype <- vctrs::vec_ptype(term$ptype)
  term
}

# A term that reads only columns, so that it keeps its values whichever rows later verbs drop.
materialized <- function(term, name, stage) {
  if (is.null(term$stored)) term$expr <- add_column(stage, term$expr, name)
  if (!is.null(term$promotion_condition)) {
    term$promotion_condition <- add_column(stage, term$promotion_condition, "is_double")
  }
  term
}

all_materialized <- function(terms, stage) Map(materialized, terms, names(terms), list(stage))

is_removal <- function(term) is_constant(term) && is.null(term[["value"]])

# Gives the query, and the names that were assigned and that were read.
mutated <- function(query, quosures, groups = character()) {
  scope <- new_scope(query, groups)
  assigned <- character()
  for (at in seq_along(quosures)) {
    outputs <- argument_outputs(quosures[[at]], rlang::names2(quosures)[[at]], scope)
    terms <- lapply(outputs, function(output) output(scope))
    for (name in names(terms)) {
      term <- terms[[name]]
      decline_unless(!(is_removal(term) && name %in% groups))
      # A group without rows can decide the type.
      decline_unless(
        is.null(term$promotion_condition) || !has_empty_groups(query), empty_groups_reason
      )
      is_name <- !is.null(column_name(rlang::quo_get_expr(quosures[[at]]), emptyenv(), scope))
      scope$columns[[name]] <- if (!is_removal(term)) {
        as_column(term, length(groups) > 0L && !is_name)
      }
    }
    assigned <- union(assigned, names(terms))
  }
  kept <- intersect(c(names(query$columns), assigned), names(scope$columns))
  assigned <- intersect(assigned, kept)
  query$columns <- scope$columns[kept]
  query$columns[assigned] <- all_materialized(scope$columns[assigned], scope$stage)
  list(query = staged(query, scope$stage), assigned = assigned, used = names(scope$used))
}

#' @exportS3Method dplyr::mutate
mutate.am_table <- function(.data, ..., .by = NULL, .keep = c("all", "used", "unused", "none"),
                            .before = NULL, .after = NULL) {
  by <- rlang::enquo(.by)
  before <- rlang::enquo(.before)
  after <- rlang::enquo(.after)
  keep <- rlang::arg_match(.keep)
  by_plan <- function(query) {
    groups <- grouping(query, by)
    old <- names(query$columns)
    result <- mutated(query, verb_arguments(...), groups)
    query <- result$query
    if (!rlang::quo_is_null(before) || !rlang::quo_is_null(after)) {
      query <- relocated(query, setdiff(names(query$columns), old), before, after)
    }
    kept <- switch(keep, all = old, used = result$used, unused = setdiff(old, result$used))
    query$columns <- query$columns[names(query$columns) %in% c(result$assigned, groups, kept)]
    query
  }
  run_verb("mutate", .data, by_plan, function(frame) {
    dplyr::mutate(frame, ..., .by = !!by, .keep = keep, .before = !!before, .after = !!after)
  })
}

#' @exportS3Method dplyr::transmute
transmute.am_table <- function(.data, ...) {
  by_plan <- function(query) {
    decline_unless(!any(c(".keep", ".before", ".after") %in% ...names()))
    result <- mutated(query, verb_arguments(...), query$groups)
    query <- result$query
    query$columns <- query$columns[c(setdiff(query$groups, result$assigned), result$assigned)]
    query
  }
  run_verb("transmute", .data, by_plan, function(frame) dplyr::transmute(frame, ...))
}
