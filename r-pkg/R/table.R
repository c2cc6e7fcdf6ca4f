#' A lazy table for dplyr
#'
#' dplyr's verbs on an `am_table` build a plan, which [dplyr::collect()] runs on the device. The
#' result is the one that dplyr gives for the same data frame.
#'
#' @section Verbs:
#' These are translated: `filter()`, `filter_out()`, `select()`, `rename()`, `rename_with()`,
#' `relocate()`, `mutate()`, `transmute()`, `group_by()`, `ungroup()`, `summarise()`, `count()`,
#' `tally()`, `add_count()`, `arrange()`, `distinct()`, `slice_head()`, `slice_tail()`,
#' `slice_min()`, `slice_max()`, `pull()`, and the inner, left, right, full, semi, anti and cross
#' joins.
#'
#' `collect()` gives the data frame, `compute()` runs the plan and keeps its result on the device,
#' and `explain()` prints the plan.
#'
#' For any other verb, or a function with no exact translation, the table is collected and dplyr
#' runs that verb. A message of class `arrowmetal_fallback` names the cause, and the result is
#' again an `am_table`. So it is for `[`, assignment to columns, cells or names, and base R's
#' generics such as `unique()`, `subset()` and `rbind()`, and for tidyr's verbs. To any other code,
#' such as `for`, `do.call()`, purrr or `bind_rows()`, a table is a data frame, which is collected
#' when that code first reads it.
#'
#' @section Functions:
#' * Arithmetic, comparisons, `&`, `|`, `!`, `xor()`, `%in%`, `between()`, `near()`
#' * `abs()`, `sign()`, `floor()`, `ceiling()`, `trunc()`, `round()`, `sqrt()`, `exp()`, `log()`,
#'   `log2()`, `log10()`, `pmin()`, `pmax()`
#' * `is.na()`, `is.nan()`, `is.finite()`, `is.infinite()`, `as.logical()`, `as.integer()`,
#'   `as.numeric()`, `as.integer64()`, `as.character()` of a factor or logical
#' * `if_else()`, `ifelse()`, `case_when()`, `coalesce()`, `na_if()`
#' * `nchar()`, `nzchar()`, `toupper()`, `tolower()`, `substr()`, `substring()`, `trimws()`,
#'   `startsWith()`, `endsWith()`, `grepl()`, `paste()`, `paste0()`
#' * `as.Date()`, `difftime()` with `units`, `format()` of a date, `weekdays()`, `months()`
#' * `n()`, `n_distinct()`, `sum()`, `prod()`, `mean()`, `min()`, `max()`, `median()`,
#'   `quantile()`, `var()`, `sd()`, `any()`, `all()`, `anyNA()`, `first()`, `last()`, each also
#'   of `x[condition]`
#' * `row_number()`, `min_rank()`, `dense_rank()`, `lag()`, `lead()`, `cumsum()`, `cummin()`,
#'   `cummax()`
#' * `across()`, `pick()`, `if_any()`, `if_all()`, and any expression that reads no column
#'
#' Where R warns of an overflow, a NaN or an empty group, the value is R's but there is no warning.
#' Sums and other statistics of doubles can differ from R's in their last digits.
#'
#' @param x A data frame; an Arrow Table, RecordBatch, RecordBatchReader, Dataset or query; or paths
#'   of Parquet files, folders of them or glob patterns. A folder's `key=value` directories become
#'   columns, and later files are converted to the columns of the first.
#' @inheritParams am_read_parquet
#' @return An `am_table`.
#' @examplesIf am_available() && requireNamespace("dplyr", quietly = TRUE)
#' library(dplyr, warn.conflicts = FALSE)
#'
#' thirsty <- am_table(mtcars) |>
#'   filter(hp > 100) |>
#'   summarise(cars = n(), mpg = mean(mpg), .by = cyl) |>
#'   arrange(mpg)
#' explain(thirsty)
#' collect(thirsty)
#'
#' # dplyr runs this `mutate()`, and says so.
#' thirsty |> mutate(angle = atan(mpg)) |> pull(angle)
#' @importFrom rlang %||%
#' @export
am_table <- function(x, int96_unit = "ns") {
  rlang::check_installed("dplyr", "for `am_table()`.")
  int96_unit <- choice(int96_unit, time_units)
  if (inherits(x, "am_table")) {
    return(x)
  }
  new_table(if (is.data.frame(x)) {
    frame_query(x)
  } else if (inherits(x, "ArrowTabular")) {
    arrow_query(x)
  } else if (inherits(x, lazy_arrow_classes)) {
    lazy_arrow_query(x, int96_unit)
  } else if (is.character(x) && length(x) > 0L && !anyNA(x)) {
    parquet_query(x, int96_unit)
  } else {
    fail("`x` must be a data frame, an Arrow Table, Dataset or query, or paths, not ", shown(x))
  })
}

report_fallback <- function(...) {
  inquire("count_host_fallback")
  rlang::inform(paste0(..., "."), class = "arrowmetal_fallback")
}

# A plan may be 256 steps deep. This leaves room for any usual verb.
deepest_query <- 160L

# Its query, with a plan if there can be one.
planned_query <- function(table) {
  query <- query_of(table)
  if (is.null(query$plan)) frame_query(query$frame) else query
}

plannable <- function(table) {
  query <- planned_query(table)
  decline_unless(!is.null(query$plan), "a plan cannot hold this table's groups or names")
  if (on_plan("plan_depth", query) > deepest_query) computed(query) else query
}

# `by_plan` takes a query and gives another. If it stops, for any reason, `by_dplyr` gets the data
# frame: dplyr then gives the result, or its own error for the user's mistake.
run_verb <- function(verb, table, by_plan, by_dplyr) {
  outcome <- tryCatch(
    {
      query <- by_plan(plannable(table))
      decline_unless(length(query$columns) > 0L, "a plan needs a column")
      # This checks the names and types of every step.
      on_plan("plan_depth", query)
      query$frame <- NULL
      query
    },
    error = identity
  )
  if (!inherits(outcome, "error")) {
    return(new_table(outcome))
  }
  reason <- if (inherits(outcome, "arrowmetal_error")) conditionMessage(outcome) else outcome$reason
  fall_back(verb, table, by_dplyr, reason %||% "these arguments have no translation")
}

fall_back <- function(verb, table, by_dplyr, reason = "it has no translation", is_lazy = TRUE,
                      runner = "dplyr") {
  result <- by_dplyr(table_frame(table))
  report_fallback("`", verb, "()` is run by ", runner, ": ", reason)
  if (is_lazy && is.data.frame(result)) am_table(result) else result
}

#' @exportS3Method dplyr::collect
collect.am_table <- function(x, ...) table_frame(x)

#' @exportS3Method dplyr::compute
compute.am_table <- function(x, ...) new_table(computed(planned_query(x)))

#' @exportS3Method dplyr::collapse
collapse.am_table <- function(x, ...) x

#' @exportS3Method dplyr::explain
explain.am_table <- function(x, ...) {
  query <- planned_query(x)
  if (is.null(query$plan)) {
    writeLines("A data frame in R, with no plan.")
  } else {
    writeLines(on_plan("plan_explain", narrowed(query), TRUE))
  }
  invisible(x)
}

#' @exportS3Method dplyr::show_query
show_query.am_table <- function(x, ...) dplyr::explain(x)

#' @export
as.data.frame.am_table <- function(x, ...) as.data.frame(table_frame(x), ...)

#' @exportS3Method dplyr::as_tibble
as_tibble.am_table <- function(x, ...) dplyr::as_tibble(table_frame(x), ...)

#' @exportS3Method dplyr::glimpse
glimpse.am_table <- function(x, width = NULL, ...) {
  dplyr::glimpse(table_frame(x), width, ...)
  invisible(x)
}

#' @export
as.list.am_table <- function(x, ...) as.list(table_frame(x))

# An editor calls this for every variable, so it must not run the plan.
#' @exportS3Method utils::str
str.am_table <- function(object, ...) invisible(print(object))

#' @export
dim.am_table <- function(x) {
  query <- query_of(x)
  if (!is.null(query$frame)) {
    return(dim(query$frame))
  }
  rows <- collected_aggregates(query, list(aggregate_expr("count")))[[1L]]
  c(to_vector(arrow::as_chunked_array(rows$cast(arrow::uint32()))), length(names(x)))
}

#' @exportS3Method utils::head
head.am_table <- function(x, n = 6L, ...) {
  first_rows <- function(query) {
    decline_unless(rlang::is_scalar_integerish(n, finite = TRUE) && n >= 0 && query$drops)
    with_step(query, "limit", n)
  }
  run_verb("head", x, first_rows, function(frame) utils::head(frame, n, ...))
}

#' @export
print.am_table <- function(x, ...) {
  ptypes <- ptype_frame(query_of(x))
  groups <- dplyr::group_vars(ptypes)
  types <- vapply(ptypes, vctrs::vec_ptype_abbr, "")
  may_promote <- vapply(query_of(x)$columns, function(term) !is.null(term$promotion_condition), NA)
  types[may_promote] <- "int or dbl"
  writeLines(c(
    sprintf("<am_table %d column(s)>", length(ptypes)),
    if (length(groups) > 0L) paste("Groups:", toString(groups)),
    sprintf("%s <%s>", format(names(ptypes)), types)
  ))
  invisible(x)
}

#' @exportS3Method dplyr::tbl_vars
tbl_vars.am_table <- function(x) names(x)

#' @exportS3Method dplyr::group_vars
group_vars.am_table <- function(x) query_of(x)$groups %||% dplyr::group_vars(query_of(x)$frame)

#' @exportS3Method dplyr::groups
groups.am_table <- function(x) rlang::syms(dplyr::group_vars(x))

#' @exportS3Method dplyr::group_by_drop_default
group_by_drop_default.am_table <- function(.tbl) { # nolint: object_length_linter.
  query_of(.tbl)$drops %||% dplyr::group_by_drop_default(query_of(.tbl)$frame)
}

# dplyr may apply a predicate to the columns, so they have their values.
#' @exportS3Method dplyr::tbl_ptype
tbl_ptype.am_table <- function(.data) table_frame(.data)

#' @exportS3Method dplyr::dplyr_reconstruct
dplyr_reconstruct.am_table <- function(data, template) {
  regroup <- function(frame) dplyr::dplyr_reconstruct(frame, ptype_frame(query_of(template)))
  fall_back("dplyr_reconstruct", data, regroup)
}

#' @exportS3Method dplyr::same_src
same_src.am_table <- function(x, y) inherits(y, "am_table")

#' @exportS3Method dplyr::auto_copy
auto_copy.am_table <- function(x, y, copy = FALSE, ...) am_table(y)
