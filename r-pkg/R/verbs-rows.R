# The verbs that choose and order rows.

has_empty_groups <- function(query) {
  !query$drops && any(vapply(query$columns[query$groups], is_kind, NA, "factor"))
}

empty_groups_reason <- "`.drop = FALSE` keeps groups that have no rows"

# dplyr remembers a group whose rows are all dropped, unless it drops such groups.
with_rows <- function(query, stage) {
  decline_unless(query$drops, empty_groups_reason)
  with_sliced_types(staged(query, stage))
}

filtered <- function(query, quosures, by, preserve, keeps = TRUE) {
  decline_unless(!any(rlang::have_name(quosures)))
  decline_unless(isFALSE(preserve) || length(query$groups) == 0L, "`.preserve` keeps empty groups")
  scope <- new_scope(query, grouping(query, by))
  conditions <- lapply(quosures, function(quosure) {
    term <- translate(quosure, emptyenv(), scope)
    need_kind(term, "logical")
    holds_expr(term)
  })
  predicate <- if (length(conditions) > 0L) do.call(both, unname(conditions)) else expr_of(TRUE)
  if (!keeps) predicate <- form("not", is_true_expr(predicate))
  add_step(scope$stage, "filter", predicate)
  with_rows(query, scope$stage)
}

#' @exportS3Method dplyr::filter
filter.am_table <- function(.data, ..., .by = NULL, .preserve = FALSE) {
  by <- rlang::enquo(.by)
  run_verb(
    "filter", .data,
    function(query) filtered(query, verb_arguments(...), by, .preserve),
    function(frame) dplyr::filter(frame, ..., .by = !!by, .preserve = .preserve)
  )
}

#' @exportS3Method dplyr::filter_out
filter_out.am_table <- function(.data, ..., .by = NULL, .preserve = FALSE) {
  by <- rlang::enquo(.by)
  run_verb(
    "filter_out", .data,
    function(query) filtered(query, verb_arguments(...), by, .preserve, keeps = FALSE),
    function(frame) dplyr::filter_out(frame, ..., .by = !!by, .preserve = .preserve)
  )
}

max_rows <- 2^32 - 1

sorted <- function(query, stage, keys) {
  if (length(keys) > 0L) {
    # The optimizer keeps the order of a join's rows beneath a limit.
    if (query$has_inner_join) add_step(stage, "limit", max_rows)
    add_sort(stage, keys)
    query$has_inner_join <- FALSE
  }
  with_sliced_types(staged(query, stage))
}

is_across_desc <- function(expr, env) {
  fns <- if (is_call_to(expr, env, "across")) across_arguments(as.list(expr)[-1L])$.fns
  fn <- unquoted(fns, env)
  is_genuine(called_function(fn$expr, fn$env), "desc")
}

arranged <- function(query, quosures) {
  scope <- new_scope(query)
  keys <- lapply(unname(quosures), function(quosure) {
    key <- unquoted(quosure, emptyenv())
    if (!is_call_to(key$expr, key$env, c("across", "pick"))) {
      return(list(translate_key(quosure, emptyenv(), scope)))
    }
    descends <- is_across_desc(key$expr, key$env)
    outputs <- if (descends) {
      across_outputs(across_arguments(as.list(key$expr)[-1L])[".cols"], key$env, scope)
    } else {
      argument_outputs(quosure, "", scope)
    }
    lapply(outputs, function(output) {
      term <- output(scope)
      # Here `desc()` is evaluated, and orders strings by the locale.
      if (descends && is_kind(term, "character")) need_byte_order()
      sort_key(term, descends)
    })
  })
  sorted(query, scope$stage, unlist(keys, recursive = FALSE))
}

require_c_locale <- function(locale = NULL) {
  default <- if (isTRUE(getOption("dplyr.legacy_locale"))) "" else "C"
  decline_unless((locale %||% default) == "C", "strings are ordered by a locale other than C")
}

#' @exportS3Method dplyr::arrange
arrange.am_table <- function(.data, ..., .by_group = FALSE, .locale = NULL) {
  by_plan <- function(query) {
    require_c_locale(.locale)
    groups <- if (.by_group) lapply(rlang::syms(query$groups), rlang::new_quosure, emptyenv())
    arranged(query, c(groups, as.list(verb_arguments(...))))
  }
  run_verb("arrange", .data, by_plan, function(frame) {
    dplyr::arrange(frame, ..., .by_group = .by_group, .locale = .locale)
  })
}

#' @exportS3Method dplyr::distinct
distinct.am_table <- function(.data, ..., .keep_all = FALSE) {
  by_plan <- function(query) {
    names <- names(query$columns)
    quosures <- rlang::enquos(...)
    if (length(quosures) > 0L) {
      result <- with_keys(query, quosures)
      query <- result$query
      names <- c(setdiff(query$groups, result$assigned), result$assigned)
    }
    scope <- new_scope(query, names)
    decline_unless(length(names) > 0L)
    add_step(scope$stage, "unique", scope$keys, FALSE)
    if (!.keep_all) query$columns <- query$columns[names]
    with_rows(query, scope$stage)
  }
  run_verb("distinct", .data, by_plan, function(frame) {
    dplyr::distinct(frame, ..., .keep_all = .keep_all)
  })
}

# How many rows a slice takes from each group. `size` has `n` or `prop`, or neither.
slice_size_expr <- function(scope, size) {
  amount <- if (length(size) == 0L) 1 else size[[1L]]
  is_prop <- identical(names(size), "prop")
  decline_unless(length(size) <= 1L && rlang::is_bare_numeric(amount, 1L) && !is.na(amount))
  decline_unless(is_prop || (all(names(size) == "n") && amount == floor(amount)))
  amount <- as.double(amount)
  if (!is_prop && amount >= 0) {
    return(expr_of(amount))
  }
  rows <- cast_expr(count_over(scope), "f64")
  part <- if (is_prop) form("mul", rows, amount) else amount
  if (amount >= 0) form("floor", part) else form("ceil", form("add", rows, part))
}

# Keeps the rows whose `place` in their group is within the size. Groups come in their own order,
# and the rows of each by `order`, and then as they were.
sliced <- function(scope, size, place, order = list()) {
  query <- scope$query
  is_by <- length(query$groups) == 0L && length(scope$keys) > 0L
  order <- c(ascending(if (is_by) list(first_row(scope)) else scope$keys), order)
  # A key may read the rows that the filter drops.
  order <- lapply(order, function(key) list(add_column(scope$stage, key[[1L]], "key"), key[[2L]]))
  add_step(scope$stage, "filter", form("le", place, slice_size_expr(scope, size)))
  add_sort(scope$stage, order)
  with_rows(query, scope$stage)
}

#' @exportS3Method dplyr::slice_head
slice_head.am_table <- function(.data, ..., by = NULL) {
  by <- rlang::enquo(by)
  by_plan <- function(query) {
    scope <- new_scope(query, grouping(query, by))
    size <- list(...)
    count <- if (length(size) == 0L) 1 else if (identical(names(size), "n")) size$n
    is_count <- rlang::is_scalar_integerish(count, finite = TRUE) && count >= 0
    if (length(scope$keys) > 0L || !is_count) {
      return(sliced(scope, size, group_window(scope, "row_number")))
    }
    add_step(scope$stage, "limit", min(count, max_rows))
    with_rows(query, scope$stage)
  }
  run_verb("slice_head", .data, by_plan, function(frame) dplyr::slice_head(frame, ..., by = !!by))
}

#' @exportS3Method dplyr::slice_tail
slice_tail.am_table <- function(.data, ..., by = NULL) {
  by <- rlang::enquo(by)
  by_plan <- function(query) {
    scope <- new_scope(query, grouping(query, by))
    after <- form("sub", count_over(scope), group_window(scope, "row_number"))
    sliced(scope, list(...), form("add", after, number_expr(1)))
  }
  run_verb("slice_tail", .data, by_plan, function(frame) dplyr::slice_tail(frame, ..., by = !!by))
}

slice_extreme <- function(verb, table, order_by, by, size, with_ties, na_rm) {
  by_plan <- function(query) {
    scope <- new_scope(query, grouping(query, by))
    term <- shortened(translate(order_by, emptyenv(), scope), scope)
    decline_unless(!is_scalar(term))
    order <- list(sort_key(term, descends = verb == "slice_max"))
    ranking <- if (flag_setting(with_ties)) "rank" else "row_number"
    place <- group_window(scope, ranking, order = order)
    if (flag_setting(na_rm)) place <- form("if_else", missing_expr(term), null_expr("u32"), place)
    sliced(scope, size, place, order)
  }
  run_verb(verb, table, by_plan, function(frame) {
    slice <- getExportedValue("dplyr", verb)
    options <- c(size, with_ties = with_ties, na_rm = na_rm)
    rlang::inject(slice(frame, !!order_by, !!!options, by = !!by))
  })
}

#' @exportS3Method dplyr::slice_min
slice_min.am_table <- function(.data, order_by, ..., by = NULL, with_ties = TRUE, na_rm = FALSE) {
  order_by <- rlang::enquo(order_by)
  slice_extreme("slice_min", .data, order_by, rlang::enquo(by), list(...), with_ties, na_rm)
}

#' @exportS3Method dplyr::slice_max
slice_max.am_table <- function(.data, order_by, ..., by = NULL, with_ties = TRUE, na_rm = FALSE) {
  order_by <- rlang::enquo(order_by)
  slice_extreme("slice_max", .data, order_by, rlang::enquo(by), list(...), with_ties, na_rm)
}
