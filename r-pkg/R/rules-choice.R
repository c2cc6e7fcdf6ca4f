# Functions that choose among values.

# The arguments are conditions and values in turn, and then the default.
cases_rule <- function(scope, ...) {
  terms <- list(...)
  is_condition <- seq_along(terms) %% 2L == 1L & seq_along(terms) < length(terms)
  conditions <- terms[is_condition]
  for (condition in conditions) need_kind(condition, "logical")
  values <- cast_common(scope, terms[!is_condition])
  choose <- function(at, rest) pick_expr(holds_expr(conditions[[at]]), values[[at]], rest)
  expr <- Reduce(choose, seq_along(conditions), values[[length(values)]], right = TRUE)
  new_term(expr, values[[1L]]$ptype)
}

translate_cases <- function(scope, arguments, env) {
  names <- rlang::names2(arguments)
  decline_unless(all(names %in% c("", ".default")) && any(names == ""))
  sides <- lapply(arguments[names == ""], function(case) {
    formula <- unquoted(case, env)
    decline_unless(rlang::is_formula(formula$expr, lhs = TRUE))
    formula$env <- formula_env(formula$expr, formula$env, scope)
    lapply(list(formula$expr[[2L]], formula$expr[[3L]]), translate, formula$env, scope)
  })
  default <- translate(arguments[[".default"]] %||% NA, env, scope)
  terms <- lapply(c(unlist(unname(sides), recursive = FALSE), list(default)), shortened, scope)
  apply_rule(list(family = "elementwise", apply = cases_rule), terms, scope)
}

is_na_constant <- function(term) is_constant(term) && identical(term[["value"]], NA)

# The result has the type of the values that are chosen.
ifelse_rule <- function(scope, test, yes, no) {
  need_leading(test, yes, no)
  typed <- Filter(Negate(is_na_constant), list(yes, no))
  kinds <- unique(vapply(typed, term_kind, ""))
  is_mixed <- setequal(kinds, c("integer", "double"))
  decline_unless(is_mixed || (length(kinds) == 1L && kinds %in% c(plain_kinds, "character")))
  values <- cast_common(scope, list(yes, no))
  test <- truth_expr(test)
  term <- new_term(form("if_else", test, values[[1L]], values[[2L]]), values[[1L]]$ptype)
  if (is_mixed) {
    term$promotion_condition <- anywhere(if (is_kind(yes, "double")) test else form("not", test))
  }
  term
}

# If both values are missing, R returns the later one.
parallel_rule <- function(name) {
  function(scope, ..., na.rm = FALSE) { # nolint: object_name_linter.
    terms <- list(...)
    are_plain <- all(vapply(terms, is_kind, NA, plain_kinds))
    decline_unless(are_plain || all(vapply(terms, is_kind, NA, "Date")))
    decline_unless(length(terms) > 1L && !all(vapply(terms, is_kind, NA, "logical")))
    removes <- flag_setting(na.rm)
    choose <- function(a, b) {
      a <- shortened(a, scope)
      takes_b <- either(form(name, b, a), missing_expr(if (removes) a else b))
      new_term(pick_expr(takes_b, b, a), a$ptype)
    }
    Reduce(choose, cast_common(scope, terms))
  }
}

choice_rules <- list(
  if_else = function(scope, condition, true, false, missing = new_constant(NA)) {
    need_kind(condition, "logical")
    need_leading(condition, true, false, missing)
    values <- cast_common(scope, list(true, false, missing))
    expr <- form("if_else", condition, values[[1L]], values[[2L]])
    if (!is_na_constant(missing)) {
      expr <- form("if_else", form("is_null", condition), values[[3L]], expr)
    }
    new_term(expr, values[[1L]]$ptype)
  },
  ifelse = ifelse_rule,
  coalesce = function(scope, ...) {
    decline_unless(is.null(...names()))
    values <- cast_common(scope, list(...))
    new_term(do.call(form, c("coalesce", lapply(values, present_expr))), values[[1L]]$ptype)
  },
  na_if = function(scope, x, y) {
    need_leading(x, y)
    y <- cast_into(scope, y, x$ptype)
    is_same <- form("eq", x, y)
    if (may_be_nan(y)) is_same <- either(is_same, both(form("is_nan", x), form("is_nan", y)))
    new_term(pick_expr(is_same, null_expr(storage_of(x$ptype)), x), vctrs::vec_ptype(x$ptype))
  },
  pmin = parallel_rule("lt"),
  pmax = parallel_rule("gt")
)
