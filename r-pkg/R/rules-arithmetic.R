# R's arithmetic, and bit64's.

fits_integer <- function(expr) form("le", form("abs", expr), number_expr(.Machine$integer.max))

integer_term <- function(wide) {
  expr <- form("if_else", fits_integer(wide), cast_expr(wide, "i32"), null_expr("i32"))
  deferred_warning <- list(form("not", fits_integer(wide)), "NAs produced by integer overflow")
  new_term(expr, integer(), deferred_warning = deferred_warning)
}

# A decimal holds any sum or product of two integer64.
exact_expr <- function(expr) cast_expr(expr, "(decimal 19 0)")

integer64_term <- function(exact) {
  fits <- form("le", form("abs", exact), bit64::lim.integer64()[2L])
  expr <- cast_expr(form("if_else", fits, exact, null_expr("i64")), "i64")
  deferred_warning <- list(form("not", fits), "NAs produced by integer64 overflow")
  new_term(expr, bit64::integer64(), deferred_warning = deferred_warning)
}

is_whole_constant <- function(term, most) {
  value <- term[["value"]]
  is_constant(term) && is_kind(term, plain_kinds, "Date") && length(value) == 1L &&
    isTRUE(abs(unclass(value)) <= most && unclass(value) %% 1 == 0)
}

# bit64 has special rules for a double that is not a whole number.
integer64_expr <- function(term) {
  if (is_kind(term, "double")) {
    decline_unless(is_whole_constant(term, 2^53))
    return(number_expr(term[["value"]], "i64"))
  }
  need_kind(term, "logical", "integer", "integer64")
  stored_as(term, "i64")
}

unless_zero <- function(divisor, expr, storage) {
  form("if_else", form("eq", divisor, number_expr(0)), null_expr(storage), expr)
}

arithmetic_forms <- c(
  "+" = "add", "-" = "sub", "*" = "mul", "/" = "div", "%/%" = "floor_div", "%%" = "floor_mod"
)

integer64_arithmetic <- function(op, a, b) {
  decline_unless(op != "^")
  name <- arithmetic_forms[[op]]
  if (op == "/") {
    quotient <- form(name, cast_expr(a, "f64"), cast_expr(b, "f64"))
    new_term(unless_zero(b, quotient, "f64"), double())
  } else if (op %in% c("%/%", "%%")) {
    new_term(unless_zero(b, form(name, a, b), "i64"), bit64::integer64())
  } else {
    integer64_term(form(name, exact_expr(a), exact_expr(b)))
  }
}

integer_arithmetic <- function(op, a, b) {
  expr <- form(arithmetic_forms[[op]], a, b)
  if (op %in% c("%/%", "%%")) {
    new_term(unless_zero(b, cast_expr(expr, "i32"), "i32"), integer())
  } else {
    integer_term(expr)
  }
}

# R departs from C for a zero base, and for a negative one with an infinite side.
power_expr <- function(a, b) {
  if (match_expr(b, list(scalar_expr(2))) > 0L) {
    return(form("mul", a, a))
  }
  is_undefined <- both(form("lt", a, 0), either(
    form("eq", form("abs", b), Inf), form("ne", form("floor", b), b)
  ))
  expr <- pick_expr(is_undefined, NaN, form("pow", form("add", a, 0), b))
  pick_expr(either(form("eq", a, 1), form("eq", b, 0)), 1, expr)
}

# The whole number that leaves the remainder of `%%`.
floor_division_expr <- function(a, b) {
  quotient <- form("div", a, b)
  whole <- form("round", form("div", form("sub", a, form("floor_mod", a, b)), b))
  signs_differ <- form("lt", form("mul", form("sign", a), form("sign", b)), 0)
  size <- form("abs", quotient)
  expr <- form("if_else", form("lt", size, 1), form("if_else", signs_differ, -1, 0), whole)
  form("if_else", form("le", size, 2^52), expr, quotient)
}

double_arithmetic <- function(op, a, b) {
  switch(op,
    "^" = power_expr(a, b),
    "%/%" = floor_division_expr(a, b),
    "%%" = pick_expr(form("eq", b, 0), NaN, form("floor_mod", a, b)),
    form(arithmetic_forms[[op]], a, b)
  )
}

arithmetic <- function(op, a, b) {
  kinds <- c(term_kind(a), term_kind(b))
  if (any(kinds %in% time_kinds)) {
    return(time_arithmetic(op, a, b))
  }
  if (any(kinds == "integer64")) {
    return(integer64_arithmetic(op, integer64_expr(a), integer64_expr(b)))
  }
  decline_unless(all(kinds %in% plain_kinds))
  if (any(kinds == "double") || op %in% c("/", "^")) {
    new_term(double_arithmetic(op, double_expr(a), double_expr(b)), double())
  } else {
    integer_arithmetic(op, stored_as(a, "i64"), stored_as(b, "i64"))
  }
}

# A function of one number that keeps its type, but for making a logical an integer.
signed_term <- function(x, name = NULL) {
  need_kind(x, plain_kinds, "integer64", "difftime")
  ptype <- if (is_kind(x, "logical")) integer() else x$ptype
  expr <- stored_as(x, storage_of(ptype))
  new_term(if (is.null(name)) expr else form(name, expr), ptype)
}

binary_rule <- function(op) function(scope, e1, e2) arithmetic(op, e1, e2)

arithmetic_rules <- list(
  "+" = function(scope, e1, e2) if (missing(e2)) signed_term(e1) else arithmetic("+", e1, e2),
  "-" = function(scope, e1, e2) {
    if (missing(e2)) signed_term(e1, "negate") else arithmetic("-", e1, e2)
  },
  "*" = binary_rule("*"),
  "/" = binary_rule("/"),
  "^" = binary_rule("^"),
  "%%" = binary_rule("%%"),
  "%/%" = binary_rule("%/%")
)
