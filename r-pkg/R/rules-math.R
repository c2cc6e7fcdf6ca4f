# Functions of one number, and conversions among numbers.

plain_double_expr <- function(x) {
  need_kind(x, plain_kinds)
  double_expr(x)
}

# A function that gives NaN, and a warning, below zero.
root_term <- function(x, name) {
  need_kind(x, plain_kinds, "integer64")
  value <- double_expr(x)
  deferred_warning <- list(form("lt", value, 0), "NaNs produced")
  new_term(form(name, value), double(), deferred_warning = deferred_warning)
}

# R's version decides whether these make an integer a double.
rounded_term <- function(x, name, expr) {
  cast <- new_term(expr, double())
  ptype <- result_ptype(name, x)
  new_term(stored_as(cast, storage_of(ptype)), ptype)
}

rounding_rule <- function(name, form_name = name) {
  function(scope, x) rounded_term(x, name, form(form_name, plain_double_expr(x)))
}

half_even_expr <- function(x) {
  is_half <- form("eq", form("abs", form("sub", x, form("trunc", x))), 0.5)
  form("if_else", is_half, form("mul", form("round", form("mul", x, 0.5)), 2), form("round", x))
}

# R takes the nearer of the two doubles that stand for the neighbouring decimals, and leaves a
# number alone if the digits asked for are more than a double's 15.
round_digits_expr <- function(x, digits) {
  size <- form("abs", x)
  scale <- if (digits < 0L) 1 / 10^-digits else 10^digits
  scaled <- form("mul", size, scale)
  down <- form("div", form("floor", scaled), scale)
  up <- form("div", form("ceil", scaled), scale)
  below <- form("sub", size, down)
  above <- form("sub", up, size)
  is_even <- form("eq", form("rem", form("floor", scaled), 2), 0)
  goes_down <- either(form("lt", below, above), both(form("eq", below, above), is_even))
  rounded <- form("mul", form("sign", x), form("if_else", goes_down, down, up))
  min_kept <- 2^(floor((15 - digits) / log10(2) - 0.5) + 1)
  form("if_else", form("lt", size, min_kept), rounded, x)
}

as_double_rule <- function(scope, x, ..., units = NULL) {
  decline_unless(...length() == 0L)
  if (!is.null(units)) {
    need_kind(x, "difftime")
    x <- cast_term(scope, x, .difftime(double(), string_setting(units)))
  }
  new_term(double_expr(x), double())
}

math_rules <- list(
  abs = function(scope, x) signed_term(x, "abs"),
  sign = function(scope, x) {
    if (is_kind(x, "integer64")) {
      return(signed_term(x, "sign"))
    }
    rounded_term(x, "sign", form("sign", plain_double_expr(x)))
  },
  floor = rounding_rule("floor"),
  ceiling = rounding_rule("ceiling", "ceil"),
  trunc = rounding_rule("trunc"),
  round = function(scope, x, digits = 0L) {
    digits <- whole_setting(digits)
    # Powers of ten are exact up to here.
    decline_unless(abs(digits) <= 22L)
    number <- plain_double_expr(x)
    if (digits < 0L) {
      return(new_term(round_digits_expr(number, digits), double()))
    }
    expr <- if (digits > 0L) round_digits_expr(number, digits) else half_even_expr(number)
    rounded_term(x, "round", expr)
  },
  sqrt = function(scope, x) root_term(x, "sqrt"),
  exp = function(scope, x) new_term(form("exp", plain_double_expr(x)), double()),
  log2 = function(scope, x) root_term(x, "log2"),
  log10 = function(scope, x) root_term(x, "log10"),
  log = function(scope, x, base = NULL) {
    if (is.null(base)) {
      return(root_term(x, "ln"))
    }
    base <- setting(base)
    decline_unless(kind_of(base) %in% plain_kinds && length(base) == 1L && base > 0)
    term <- root_term(x, if (base == 2) "log2" else if (base == 10) "log10" else "ln")
    if (!base %in% c(2, 10)) term$expr <- form("div", term, log(base))
    term
  },
  as.numeric = as_double_rule,
  as.double = as_double_rule,
  as.integer = function(scope, x) {
    if (is_kind(x, "logical", "integer", "factor")) {
      return(new_term(stored_as(x, "i32"), integer()))
    }
    integer_term(form("trunc", double_expr(x)))
  },
  as.integer64 = function(scope, x) {
    need_kind(x, "logical", "integer", "integer64")
    new_term(stored_as(x, "i64"), bit64::integer64())
  },
  unname = function(scope, obj) new_term(expr_of(obj), obj$ptype)
)
