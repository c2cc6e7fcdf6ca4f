# Functions that give one value for a group. The device's aggregates skip nulls, and its extremes
# and quantiles NaN too, so each rule puts back what R would give.

# nolint start: object_name_linter.

has_missing <- function(scope, expr) form("lt", count_over(scope, expr), count_over(scope))

# The values to aggregate, and a function that makes the result `NA` if one of them is.
aggregated <- function(scope, x, na.rm, nan_is_missing = FALSE) {
  removes <- flag_setting(na.rm)
  expr <- if (removes || nan_is_missing) present_expr(x) else expr_of(x)
  unless_missing <- function(result, storage = "f64") {
    if (removes) result else form("if_else", has_missing(scope, expr), null_expr(storage), result)
  }
  number <- function(storage) stored_as(new_term(expr, x$ptype), storage)
  list(expr = expr, number = number, removes = removes, unless_missing = unless_missing)
}

# The type of a mean or extreme. A time that is stored as integers gives doubles.
real_ptype <- function(x) {
  if (is_kind(x, time_kinds)) `storage.mode<-`(x$ptype, "double") else double()
}

sum_rule <- function(scope, x, ..., na.rm = FALSE) {
  decline_unless(...length() == 0L)
  need_kind(x, plain_kinds, "integer64", "difftime")
  input <- aggregated(scope, x, na.rm)
  total <- function(expr) form("fill_null", over(scope, "sum", expr), number_expr(0))
  switch(term_kind(x),
    logical = new_term(
      input$unless_missing(cast_expr(total(input$number("i32")), "i32"), "i32"), integer()
    ),
    integer = {
      expr <- input$unless_missing(cast_expr(total(input$expr), "f64"))
      overflows <- anywhere(form("not", fits_integer(expr)))
      new_term(expr, double(), promotion_condition = overflows)
    },
    integer64 = integer64_term(input$unless_missing(total(exact_expr(input$expr)), "i64")),
    new_term(input$unless_missing(total(input$expr)), real_ptype(x))
  )
}

mean_rule <- function(scope, x, ..., na.rm = FALSE) {
  decline_unless(...length() == 0L)
  need_kind(x, plain_kinds, time_kinds, "integer64")
  input <- aggregated(scope, x, na.rm)
  if (is_kind(x, "integer64")) {
    count <- exact_expr(unless_zero(count_over(scope, x), count_over(scope, x), "i64"))
    mean <- form("quotient", over(scope, "sum", exact_expr(input$expr)), count, "trunc")
    return(new_term(input$unless_missing(cast_expr(mean, "i64"), "i64"), x$ptype))
  }
  mean <- over(scope, "mean", if (is_kind(x, "logical")) input$number("i32") else input$expr)
  new_term(input$unless_missing(form("fill_null", mean, NaN)), real_ptype(x))
}

extreme_rule <- function(fn, empty) {
  function(scope, x, ..., na.rm = FALSE) {
    decline_unless(...length() == 0L && (is.ordered(x$ptype) || !is_kind(x, "factor")))
    input <- aggregated(scope, x, na.rm)
    found <- over(scope, fn, if (is_kind(x, "logical")) input$number("i32") else input$expr)
    if (is_kind(x, "character", "factor", "integer64")) {
      if (is_kind(x, "character")) need_byte_order()
      if (is_kind(x, "integer64")) {
        found <- form("fill_null", found, bit64::lim.integer64()[(empty > 0) + 1L])
      }
      return(new_term(input$unless_missing(found, storage_of(x$ptype)), x$ptype))
    }
    expr <- form("fill_null", cast_expr(found, "f64"), empty)
    if (may_be_nan(x) && !input$removes) {
      expr <- pick_expr(over(scope, "any", form("is_nan", x)), NaN, expr)
    }
    term <- new_term(input$unless_missing(expr), real_ptype(x))
    is_empty <- both(form("is_null", found), form("eq", term, empty))
    term$deferred_warning <- list(
      is_empty, sprintf("no non-missing arguments to %s; returning %s", fn, empty)
    )
    if (is_kind(x, "logical", "integer")) term$promotion_condition <- anywhere(is_empty)
    term
  }
}

spread_rule <- function(fn) {
  function(scope, x, ..., na.rm = FALSE) {
    decline_unless(...length() == 0L)
    need_kind(x, plain_kinds)
    input <- aggregated(scope, x, na.rm, nan_is_missing = TRUE)
    new_term(input$unless_missing(over(scope, fn, input$number("f64"))), double())
  }
}

# `decisive` is the value that settles the result alone: `TRUE` for `any()`, `FALSE` for `all()`.
any_all_rule <- function(fn, decisive) {
  function(scope, x, ..., na.rm = FALSE) {
    decline_unless(...length() == 0L)
    need_kind(x, "logical", "integer")
    input <- aggregated(scope, logical_term(truth_expr(x)), na.rm)
    is_decided <- form("eq", over(scope, fn, input$expr), decisive)
    logical_term(pick_expr(is_decided, decisive, input$unless_missing(!decisive, "bool")))
  }
}

end_rule <- function(fn) {
  function(scope, x, ..., default = new_constant(NA), na_rm = FALSE) {
    decline_unless(...length() == 0L && is_constant(default))
    input <- aggregated(scope, x, na_rm)
    expr <- over(scope, fn, input$expr)
    if (!input$removes) {
      expr <- pick_expr(over(scope, fn, form("is_null", x)), null_expr(storage_of(x$ptype)), expr)
    }
    is_empty <- form("eq", count_over(scope, if (input$removes) input$expr), number_expr(0))
    ptype <- vctrs::vec_ptype(x$ptype)
    new_term(form("if_else", is_empty, cast_term(scope, default, ptype), expr), ptype)
  }
}

count_term <- function(expr) new_term(cast_expr(expr, "i32"), integer())

aggregate_rules <- list(
  n = function(scope) count_term(count_over(scope)),
  length = function(scope, x) {
    expr_of(x)
    count_term(count_over(scope))
  },
  anyNA = function(scope, x) logical_term(has_missing(scope, present_expr(x))),
  sum = sum_rule,
  mean = mean_rule,
  min = extreme_rule("min", Inf),
  max = extreme_rule("max", -Inf),
  var = spread_rule("sample_variance"),
  sd = spread_rule("sample_stddev"),
  any = any_all_rule("any", TRUE),
  all = any_all_rule("all", FALSE),
  first = end_rule("first"),
  last = end_rule("last"),
  prod = function(scope, x, ..., na.rm = FALSE) {
    decline_unless(...length() == 0L)
    need_kind(x, plain_kinds)
    input <- aggregated(scope, x, na.rm)
    product <- form("fill_null", over(scope, "product", input$number("f64")), 1)
    new_term(input$unless_missing(product), double())
  },
  median = function(scope, x, na.rm = FALSE) {
    need_kind(x, "integer", "double", time_kinds)
    input <- aggregated(scope, x, na.rm, nan_is_missing = TRUE)
    term <- new_term(input$unless_missing(over(scope, "median", input$expr)), real_ptype(x))
    if (is_kind(x, "integer")) {
      is_even <- form("eq", form("rem", count_over(scope, x), number_expr(2)), number_expr(0))
      term$promotion_condition <- anywhere(both(is_even, form("is_valid", term)))
    }
    term
  },
  quantile = function(scope, x, probs, na.rm = FALSE, names = TRUE) {
    need_kind(x, "integer", "double")
    probs <- setting(probs)
    decline_unless(is.numeric(probs) && length(probs) == 1L && probs >= 0 && probs <= 1)
    # R stops at a missing value.
    rows <- scope$rows %||% scope
    decline_unless(flag_setting(na.rm) || !isTRUE(probe(rows, "any", missing_expr(x))))
    label <- base::names(stats::quantile(0, probs, names = flag_setting(names)))
    new_term(over(scope, "quantile", present_expr(x), as.double(probs)), double(), label = label)
  },
  n_distinct = function(scope, ..., na.rm = FALSE) {
    terms <- list(...)
    x <- terms[[1L]]
    if (length(terms) > 1L) {
      rank <- window_expr("dense_rank", order = ascending(lapply(terms, expr_of)))
      is_partial <- both(flag_setting(na.rm), do.call(either, lapply(terms, missing_expr)))
      x <- new_term(form("if_else", is_partial, null_expr("u32"), rank), integer())
    }
    input <- aggregated(scope, x, na.rm)
    count <- count_over(scope, input$expr, "count_distinct")
    has_na <- if (input$removes) FALSE else has_missing(scope, input$expr)
    count_term(form("add", count, cast_expr(has_na, "i64")))
  }
)

# nolint end
