# The joins. dplyr itself joins two tables without rows, which checks the arguments and gives the
# names of the result.

# The names of the keys on each side.
join_names <- function(by, x, y) {
  if (is.null(by)) by <- intersect(names(x$columns), names(y$columns))
  if (is.character(by)) {
    by <- list(x = ifelse(rlang::have_name(by), rlang::names2(by), by), y = unname(by))
  }
  is_equality <- all(by$condition == "==") && all(by$filter == "none") && length(by$x) > 0L
  decline_unless(is_equality, "only a join on equal keys has a translation")
  by[c("x", "y")]
}

join_options <- function(...) {
  options <- list(keep = NULL, na_matches = "na", multiple = "all", unmatched = "drop")
  options[...names()] <- list(...)
  for (name in c("unmatched", "relationship")) {
    is_unchecked <- all(options[[name]] %in% c("drop", "many-to-many"))
    decline_unless(is_unchecked, sprintf("`%s` has no translation", name))
  }
  options
}

# Casts each pair of keys to one type, and gives the expressions to match as well.
joinable <- function(x, y, by, matches_na) {
  scopes <- list(new_scope(x), new_scope(y))
  keys <- Map(function(a, b) {
    pair <- list(x$columns[[a]], y$columns[[b]])
    lapply(pair, expr_of)
    to <- common_ptype(pair)
    terms <- Map(function(scope, term) cast_term(scope, term, to), scopes, pair)
    exprs <- lapply(terms, if (matches_na) expr_of else present_expr)
    promotions <- unlist(lapply(pair, function(term) term$promotion_condition))
    is_double <- vapply(pair, function(term) {
      is_kind(term, "double") && is.null(term$promotion_condition)
    }, NA)
    if (!any(is_double)) terms[[1L]]$promotion_condition <- do.call(either, as.list(promotions))
    list(terms = terms, exprs = exprs)
  }, by$x, by$y)
  list(scopes = scopes, keys = keys)
}

with_join <- function(x, y, stage, how, on = list(list(), list()), matches_na = FALSE) {
  add_step(stage, "join", y$plan, how, on[[1L]], on[[2L]], matches_na)
  stage$sources[names(y$sources)] <- y$sources
  x$has_inner_join <- x$has_inner_join || y$has_inner_join
  x
}

# `prototype` is dplyr's result for tables without rows.
as_joined <- function(query, columns, prototype) {
  query$columns <- rlang::set_names(columns, names(prototype))
  query$groups <- dplyr::group_vars(prototype)
  query$drops <- query$drops || length(query$groups) == 0L
  query$row_names <- NULL
  with_sliced_types(query)
}

joined <- function(how, x, y, by, options, prototype) {
  matches_na <- options$na_matches[[1L]] == "na"
  sides <- joinable(x, y, by, matches_na)
  stage <- sides$scopes[[1L]]$stage
  y_stage <- sides$scopes[[2L]]$stage
  on <- lapply(1:2, function(side) lapply(unname(sides$keys), function(key) key$exprs[[side]]))
  if (options$multiple != "all") {
    is_known <- options$multiple %in% c("first", "last", "any") && how %in% c("inner", "left")
    decline_unless(is_known, "`multiple` has no translation in this join")
    add_step(y_stage, "unique", on[[2L]], options$multiple == "last")
  }
  # dplyr's right join has the order of its full join, in which this is null where `y` is padded.
  in_y <- if (how == "right") add_column(y_stage, expr_of(TRUE), "is_present")
  x <- with_join(x, staged(y, y_stage), stage, if (how == "right") "full" else how, on, matches_na)
  if (how %in% c("semi", "anti")) {
    query <- with_rows(x, stage)
    prototype()
    return(query)
  }
  if (how == "right") add_step(stage, "filter", in_y)
  x$has_inner_join <- x$has_inner_join || how == "inner"
  if (!isTRUE(options$keep)) {
    x$columns[by$x] <- lapply(sides$keys, function(key) {
      term <- key$terms[[1L]]
      if (how %in% c("right", "full")) term$expr <- form("coalesce", term, key$terms[[2L]])
      materialized(as_column(term, is_combined = FALSE), "key", stage)
    })
    y$columns[by$y] <- NULL
  }
  columns <- c(x$columns, y$columns)
  if (how != "inner") columns <- lapply(columns, with_promotion_everywhere, stage)
  as_joined(staged(x, stage), columns, prototype())
}

# The rows that an outer join pads have a null promotion condition, so spread it to every row.
with_promotion_everywhere <- function(term, stage) {
  if (!is.null(term$promotion_condition)) {
    term$promotion_condition <- add_column(stage, anywhere(term$promotion_condition), "is_double")
  }
  term
}

# A reader is left out: it gives its rows only once, and dplyr may have to run the verb after all.
is_arrow_table <- function(y) inherits(y, c("ArrowTabular", "Dataset", "arrow_dplyr_query"))

# The other table of a join, with names that the first has not, even if they share a source.
other_query <- function(y) {
  decline_unless(is.data.frame(y) || is_arrow_table(y))
  narrowed(plannable(am_table(y)))
}

other_frame <- function(y) table_frame(if (is_arrow_table(y)) am_table(y) else y)

run_join <- function(how, x, y, by, ...) {
  verb <- paste0(how, "_join")
  join <- getExportedValue("dplyr", verb)
  by_plan <- function(query) {
    other <- other_query(y)
    prototype <- function() join(ptype_frame(query), ptype_frame(other), by, ...)
    joined(how, query, other, join_names(by, query, other), join_options(...), prototype)
  }
  run_verb(verb, x, by_plan, function(frame) join(frame, other_frame(y), by, ...))
}

mutating_join <- function(how) {
  function(x, y, by = NULL, copy = FALSE, suffix = c(".x", ".y"), ..., keep = NULL) {
    run_join(how, x, y, by, copy = copy, suffix = suffix, keep = keep, ...)
  }
}

filtering_join <- function(how) {
  function(x, y, by = NULL, copy = FALSE, ...) run_join(how, x, y, by, copy = copy, ...)
}

#' @exportS3Method dplyr::inner_join
inner_join.am_table <- mutating_join("inner")

#' @exportS3Method dplyr::left_join
left_join.am_table <- mutating_join("left")

#' @exportS3Method dplyr::right_join
right_join.am_table <- mutating_join("right")

#' @exportS3Method dplyr::full_join
full_join.am_table <- mutating_join("full")

#' @exportS3Method dplyr::semi_join
semi_join.am_table <- filtering_join("semi")

#' @exportS3Method dplyr::anti_join
anti_join.am_table <- filtering_join("anti")

#' @exportS3Method dplyr::cross_join
cross_join.am_table <- function(x, y, ...) {
  by_plan <- function(query) {
    other <- other_query(y)
    prototype <- dplyr::cross_join(ptype_frame(query), ptype_frame(other), ...)
    stage <- new_stage()
    query <- with_join(query, other, stage, "cross")
    as_joined(staged(query, stage), c(query$columns, other$columns), prototype)
  }
  run_verb("cross_join", x, by_plan, function(frame) dplyr::cross_join(frame, other_frame(y), ...))
}
