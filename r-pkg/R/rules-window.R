# Functions whose value depends on the other rows of a group.

group_window <- function(scope, fn, expr = NULL, ...) window_expr(fn, expr, scope$keys, ...)

# Whether a condition is true in this row or an earlier one of its group.
so_far <- function(scope, condition) {
  flags <- cast_expr(is_true_expr(condition), "i32")
  form("gt", group_window(scope, "cum_max", flags), 0L)
}

# R's running values are `NA` from the first `NA` on.
until_null <- function(scope, x, expr, storage) {
  form("if_else", so_far(scope, form("is_null", x)), null_expr(storage), expr)
}

running_extreme_rule <- function(fn) {
  function(scope, x) {
    need_kind(x, plain_kinds, "integer64")
    x <- signed_term(x)
    expr <- group_window(scope, fn, x)
    if (may_be_nan(x)) expr <- form("if_else", so_far(scope, form("is_nan", x)), NaN, expr)
    new_term(until_null(scope, x, expr, storage_of(x$ptype)), x$ptype)
  }
}

cumsum_rule <- function(scope, x) {
  need_kind(x, plain_kinds, "integer64")
  x <- signed_term(x)
  if (is_kind(x, "double")) {
    return(new_term(until_null(scope, x, group_window(scope, "cum_sum", x), "f64"), double()))
  }
  term <- if (is_kind(x, "integer")) {
    integer_term(group_window(scope, "cum_sum", x))
  } else {
    integer64_term(group_window(scope, "cum_sum", exact_expr(x)))
  }
  term$deferred_warning[[1L]] <- both(
    term$deferred_warning[[1L]], form("not", so_far(scope, form("is_null", x)))
  )
  term$expr <- until_null(scope, term, term, storage_of(x$ptype))
  term
}

shift_rule <- function(fn) {
  function(scope, x, n = 1L, default = new_constant(NA), order_by = NULL) {
    n <- whole_setting(n)
    decline_unless(n >= 0L && is_scalar(default) && (is.null(order_by) || !is_scalar(order_by)))
    order <- if (is.null(order_by)) list() else list(sort_key(order_by))
    shifted <- function(expr) group_window(scope, fn, expr, order = order, n = n)
    expr <- shifted(x)
    ptype <- vctrs::vec_slice(x$ptype, 0L)
    if (!is_na_constant(default)) {
      is_outside <- form("is_null", shifted(form("is_null", x)))
      expr <- form("if_else", is_outside, cast_into(scope, default, ptype), expr)
    }
    new_term(expr, ptype)
  }
}

translate_rank <- function(scope, arguments, env, fn) {
  decline_unless(is.null(scope$rows))
  if (length(arguments) == 0L && fn == "row_number") {
    return(count_term(group_window(scope, fn)))
  }
  decline_unless(length(arguments) == 1L && rlang::names2(arguments) %in% c("", "x"))
  argument <- unquoted(arguments[[1L]], env)
  descends <- is_call_to(argument$expr, argument$env, "desc")
  x <- translate(if (descends) argument$expr[[2L]] else argument$expr, argument$env, scope)
  decline_unless(!is_scalar(x))
  x <- shortened(x, scope)
  # Here `desc()` is evaluated, and orders strings by the locale.
  if (descends && is_kind(x, "character")) need_byte_order()
  rank <- group_window(scope, fn, order = list(sort_key(x, descends)))
  new_term(form("if_else", missing_expr(x), null_expr("i32"), count_term(rank)), integer())
}

window_rules <- list(
  cumsum = cumsum_rule,
  cummin = running_extreme_rule("cum_min"),
  cummax = running_extreme_rule("cum_max"),
  lag = shift_rule("lag"),
  lead = shift_rule("lead")
)
