#' Run a whole query from its plan
#'
#' A plan is a tree of steps, each with an `op` such as `scan`, `filter`, `group_by` or `join`. It
#' is checked and optimized, and then runs on the device from scan to result. [am_table()] builds
#' plans from dplyr's verbs.
#'
#' @param name The name that the plan's scans know the table by.
#' @param columns A named list or data frame of equally long columns; see [am_array()]. Those that
#'   are not on the device go there when a plan first reads them, in pieces if they are too large.
#' @param plan A JSON string, or a list for `jsonlite::toJSON(auto_unbox = TRUE)`. Write an array of
#'   one item as a `list()`.
#' @param sources One result of `am_plan_source()`, or a list of them.
#' @param optimize Whether to apply the optimizer's rules, which never change the result.
#' @return `am_plan_run()` gives an `am_plan_result`: a named list of `am_array` with the attribute
#'   `nrow`, which `as.data.frame()` brings to R. `am_plan_explain()` gives one string.
#' @examplesIf am_available()
#' cars <- am_plan_source("cars", mtcars)
#' plan <- list(op = "limit", count = 3, input = list(
#'   op = "sort", by = list(list("mpg", TRUE)), input = list(op = "scan", source = "cars")
#' ))
#' as.data.frame(am_plan_run(plan, cars))
#' cat(am_plan_explain(plan, cars))
#' @export
am_plan_run <- function(plan, sources, optimize = TRUE) {
  columns <- with_plan("plan_run", plan, sources, optimize)
  new_result(columns, length(columns[[1L]]))
}

#' @rdname am_plan_run
#' @export
am_plan_explain <- function(plan, sources, optimize = TRUE) {
  with_plan("plan_explain", plan, sources, optimize)
}

#' @rdname am_plan_run
#' @export
am_plan_source <- function(name, columns) {
  borrowing_source(name, lapply(named_columns(columns), snapshot))
}

# Nothing may change the columns while the source is in use.
borrowing_source <- function(name, columns) {
  sent <- lapply(columns, function(x) if (is_am_array(x)) x else lapply(arrow_chunks(x), send))
  new_source(name, inquire("new_source", string(name), names(columns), sent))
}

renamed_source <- function(source, names) {
  new_source(source$name, inquire("renamed_source", source$pointer, enc2utf8(names)))
}

new_source <- function(name, pointer) {
  structure(list(name = name, pointer = pointer), class = "am_plan_source")
}

source_schema <- function(source) {
  exchange <- inquire("source_schema", source$pointer)
  arrow::Schema$import_from_c(exchange$schema)
}

with_plan <- function(name, plan, sources, optimize) {
  sources <- source_pointers(sources)
  if (is.list(plan)) {
    plan <- jsonlite::toJSON(plan, auto_unbox = TRUE, digits = I(17), null = "null")
  }
  native(name, inquire("parse_plan", as.vector(string(plan, "plan"))), sources, flag(optimize))
}

source_pointers <- function(sources) {
  if (inherits(sources, "am_plan_source")) {
    sources <- list(sources)
  }
  if (!is.list(sources) || !all(vapply(sources, inherits, NA, "am_plan_source"))) {
    fail("`sources` must be a result of am_plan_source(), or a list of them")
  }
  lapply(sources, `[[`, "pointer")
}

new_result <- function(columns, rows) {
  structure(columns, nrow = as_count(rows), class = "am_plan_result")
}

#' @export
as.data.frame.am_plan_result <- function(x, ...) {
  columns <- lapply(unclass(x), as.vector)
  structure(columns, row.names = .set_row_names(attr(x, "nrow")), class = "data.frame")
}

#' @export
format.am_plan_result <- function(x, ...) {
  rows <- count_text(attr(x, "nrow"))
  sprintf("<am_plan_result %s row(s), %d column(s): %s>", rows, length(x), toString(names(x)))
}

#' @export
print.am_plan_result <- function(x, ...) {
  print_formatted(x)
}

#' @export
format.am_plan_source <- function(x, ...) {
  sprintf("<am_plan_source %s: %s>", x$name, toString(names(source_schema(x))))
}

#' @export
print.am_plan_source <- function(x, ...) {
  print_formatted(x)
}
