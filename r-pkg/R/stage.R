# The steps that a verb adds to a plan. A plan's columns have generated names that are never
# reused, so a step only adds columns and the optimizer drops those that nothing reads.

generated <- new.env(parent = emptyenv())
generated$count <- 0

# The hint makes `explain()` legible.
new_id <- function(hint = "value") {
  generated$count <- generated$count + 1
  hint <- gsub("[^A-Za-z0-9]+", "_", hint, useBytes = TRUE)
  sprintf("%s_%.0f", substr(hint, 1L, 24L), generated$count)
}

new_ids <- function(hints) vapply(hints, new_id, "", USE.NAMES = FALSE)

# A handle on the plan that ends in this step. Its arguments are those in the library's step.rs.
plan_step <- function(input, op, ...) inquire(paste0("step_", op), input, ...)

# New columns wait in `outputs` until something reads them, so that independent ones share a step.
new_stage <- function() {
  rlang::new_environment(list(steps = list(), outputs = list(), sources = list()))
}

flush_stage <- function(stage) {
  if (length(stage$outputs) > 0L) {
    stage$steps <- c(stage$steps, list(list("with_columns", stage$outputs)))
  }
  stage$outputs <- list()
}

add_step <- function(stage, op, ...) {
  step <- list(op, ...)
  flush_stage(stage)
  stage$steps <- c(stage$steps, list(step))
}

add_sort <- function(stage, order) {
  if (length(order) > 0L) add_step(stage, "sort", key_exprs(order), key_directions(order))
}

# A column with the values that `expr` has at this point of the plan.
add_column <- function(stage, expr, hint = "value") {
  read <- expr_columns(expr)
  if (length(read) == 1L && expr_size(expr) == 1) {
    return(expr)
  }
  if (any(read %in% names(stage$outputs))) flush_stage(stage)
  if (match_expr(expr, stage$outputs) == 0L) stage$outputs[[new_id(hint)]] <- expr
  column_expr(names(stage$outputs)[[match_expr(expr, stage$outputs)]])
}

# A plan that reads these R vectors.
side_table <- function(stage, columns) {
  name <- new_id("lookup")
  stage$sources[[name]] <- am_plan_source(name, columns)
  plan_step(name, "scan")
}

# Adds `values`, by a join of the expression `key` to `keys`.
joined_expr <- function(stage, key, keys, values) {
  ids <- new_ids(c("key", "entry"))
  right <- side_table(stage, rlang::set_names(list(keys, values), ids))
  add_step(stage, "join", right, "left", list(key), list(column_expr(ids[[1L]])), FALSE)
  column_expr(ids[[2L]])
}

# `values[index]`. A short table is a chain of choices, which needs no step of its own.
lookup_expr <- function(scope, index, values) {
  if (length(values) > 8L) {
    return(joined_expr(scope$stage, expr_of(index), seq_along(values), values))
  }
  choose <- function(at, rest) form("if_else", form("eq", index, at), values[at], rest)
  Reduce(choose, seq_along(values), null_expr(storage_of(values)), right = TRUE)
}

# A query with the steps of a stage after its own.
staged <- function(query, stage) {
  flush_stage(stage)
  for (step in stage$steps) query$plan <- do.call(plan_step, c(list(query$plan), step))
  query$sources[names(stage$sources)] <- stage$sources
  query$frame <- NULL
  query
}

with_step <- function(query, op, ...) {
  query$plan <- plan_step(query$plan, op, ...)
  query$frame <- NULL
  query
}

# The columns of one row of aggregates.
collected_aggregates <- function(query, aggregates) {
  names(aggregates) <- new_ids(rep("found", length(aggregates)))
  collected(with_step(query, "group_by", list(), aggregates))
}

# Where an expression is translated: the columns that it sees, and the keys of its groups. The
# scope of a summary also has `rows`, in which its aggregates' arguments are translated.
new_scope <- function(query, groups = character()) {
  list(
    query = query, stage = new_stage(), columns = query$columns, groups = groups,
    keys = rlang::set_names(lapply(query$columns[groups], expr_of), new_ids(groups)),
    used = new.env(parent = emptyenv())
  )
}

# An aggregate of each group: for each of its rows, or in a summary for the group. It takes only
# the rows of the scope's `within`, if that is set.
over <- function(scope, fn, expr = NULL, ...) {
  if (!is.null(scope$within)) {
    # A null condition gives a null of any type.
    condition <- form("if_else", scope$within, TRUE, NA)
    expr <- if (is.null(expr)) condition else form("if_else", condition, expr, expr)
  }
  call <- aggregate_expr(fn, expr, ...)
  # What a summary computes from its aggregates may come after a join, so it reads them as columns.
  if (is.null(scope$rows)) over_expr(call, scope$keys) else add_column(scope$aggregates, call, fn)
}

# A group that is added for an unused level has null aggregates.
count_over <- function(scope, expr = NULL, fn = "count") {
  form("fill_null", over(scope, fn, expr), number_expr(0, "i64"))
}

# Whether a condition is true in any row of the table.
anywhere <- function(condition) is_true_expr(over_expr(aggregate_expr("any", condition)))

# Turns a promotion condition on a summary's input rows into one that holds for all its groups,
# whichever rows they take.
summary_promotion <- function(promotion_condition, scope) {
  scope$within <- NULL
  in_group <- over(scope, "any", promotion_condition)
  if (scope$expands) anywhere(in_group) else in_group
}

# Runs the plan so far, for an aggregate of the whole table that a translation depends on.
probe <- function(scope, fn, expr) {
  query <- if (is.null(scope$rows)) staged(scope$query, scope$stage) else summarised(scope)
  to_vector(collected_aggregates(query, list(aggregate_expr(fn, expr)))[[1L]])
}
