# Comparisons, three-valued logic and tests of values.

comparison_forms <- c("==" = "eq", "!=" = "ne", "<" = "lt", "<=" = "le", ">" = "gt", ">=" = "ge")

logical_term <- function(expr, ...) new_term(expr, logical(), ...)

truth_expr <- function(x) {
  need_kind(x, plain_kinds, "integer64")
  if (is_kind(x, "logical")) expr_of(x) else form("ne", present_expr(x), number_expr(0))
}

holds_expr <- function(x) x$holds %||% truth_expr(x)

# R answers `test` for each level of a factor, and for `NA`.
level_test <- function(x, test) {
  codes <- c(seq_along(levels(x$ptype)), NA)
  answers <- test(structure(codes, levels = levels(x$ptype), class = class(x$ptype)))
  decline_unless(is.logical(answers) && length(answers) == length(codes))
  is_among <- function(chosen) member_expr(x, codes[which(chosen)])
  expr <- is_among(answers)
  logical_term(form("if_else", is_among(is.na(answers)), null_expr("bool"), expr), holds = expr)
}

# `members` is a vector of the term's type, in which `NA` matches `NA`.
member_expr <- function(x, members) {
  members <- stored_values(members)
  is_null <- are_null(members)
  expr <- if (all(is_null)) expr_of(FALSE) else inquire("is_in_expr", expr_of(x), members[!is_null])
  if (any(is_null)) either(expr, form("is_null", x)) else expr
}

# A string beside a date or time is read as one.
parsed_beside <- function(x, other) {
  if (!is_constant(x) || !is_kind(x, "character")) {
    return(x)
  }
  parse <- switch(term_kind(other), Date = as.Date, POSIXct = as.POSIXct, identity)
  new_constant(parse(x[["value"]]))
}

factor_operands <- function(scope, op, a, b) {
  is_order <- !op %in% c("==", "!=")
  if (identical(a$ptype, b$ptype) && !anyNA(levels(a$ptype))) {
    decline_unless(!is_order || is.ordered(a$ptype))
    return(list(a, b))
  }
  decline_unless(!is_order && (is_kind(a, "character") || is_kind(b, "character")))
  decline_unless(!anyNA(c(levels(a$ptype), levels(b$ptype))))
  lapply(list(a, b), function(side) cast_term(scope, side, character()))
}

# Two terms of one storage, which compare as R compares the operands.
comparable <- function(scope, op, a, b) {
  sides <- list(parsed_beside(a, b), parsed_beside(b, a))
  kinds <- vapply(sides, term_kind, "")
  if (any(kinds == "factor")) {
    factor_operands(scope, op, a, b)
  } else if (any(kinds == "character")) {
    decline_unless(all(kinds == "character"))
    if (!op %in% c("==", "!=")) need_byte_order()
    sides
  } else if (any(kinds == "integer64")) {
    lapply(sides, function(side) new_term(integer64_expr(side), bit64::integer64()))
  } else if (all(kinds == "difftime")) {
    lapply(sides, function(side) new_term(seconds_expr(side), double()))
  } else {
    decline_unless(length(setdiff(kinds, plain_kinds)) <= 1L && !"other" %in% kinds)
    as_number <- function(side) {
      if (is_kind(side, "logical")) cast_term(scope, side, integer()) else side
    }
    lapply(sides, as_number)
  }
}

# The operands of a comparison between a column as it is stored and a whole number.
stored_operands <- function(column, number) {
  number <- parsed_beside(number, column)
  is_alike <- is_kind(column, "Date") || !is_kind(number, "Date")
  if (!is.null(column$stored) && is_alike && is_whole_constant(number, .Machine$integer.max)) {
    list(column$stored[[1L]], number_expr(number[["value"]], column$stored[[2L]]))
  }
}

comparison <- function(scope, op, a, b) {
  is_level <- function(column, other) is_kind(column, "factor") && is_constant(other)
  if (is_level(a, b) || is_level(b, a)) {
    operand <- function(side, all) if (is_constant(side)) side[["value"]] else all
    test <- function(all) get(op, baseenv())(operand(a, all), operand(b, all))
    expr_of(if (is_constant(a)) a else b)
    return(level_test(if (is_constant(a)) b else a, test))
  }
  name <- comparison_forms[[op]]
  stored <- stored_operands(a, b) %||% rev(stored_operands(b, a))
  if (!is.null(stored)) {
    return(logical_term(form(name, stored[[1L]], stored[[2L]])))
  }
  sides <- comparable(scope, op, a, b)
  expr <- form(name, present_expr(sides[[1L]]), present_expr(sides[[2L]]))
  logical_term(expr, holds = if (op != "!=") form(name, sides[[1L]], sides[[2L]]))
}

comparison_rule <- function(op) function(scope, e1, e2) comparison(scope, op, e1, e2)

connect <- function(join, a, b) {
  logical_term(join(truth_expr(a), truth_expr(b)), holds = join(holds_expr(a), holds_expr(b)))
}

membership <- function(scope, x, table) {
  set <- unique(setting(table))
  if (is_kind(x, "factor")) {
    return(level_test(x, function(all) all %in% set))
  }
  kinds <- c(term_kind(x), kind_of(set))
  if (length(set) == 0L) {
    return(logical_term(both(form("is_null", x), FALSE)))
  }
  if (kinds[[1L]] == "character" && (kinds[[2L]] == "factor" || identical(set, NA))) {
    set <- as.character(set)
  } else if (kinds[[1L]] == "integer64" && kinds[[2L]] %in% c("integer", "double")) {
    decline_unless(all(is.na(set) | (set %% 1 == 0 & abs(set) <= 2^53)) && !any(is.nan(set)))
    set <- bit64::as.integer64(set)
  } else if (all(kinds %in% plain_kinds)) {
    set <- as.double(set)
    x <- double_expr(x)
  } else if (all(kinds == "Date")) {
    set <- unique(floor(unclass(set)))
    x <- form("floor", x)
  } else {
    need_kind(x, intersect(kinds[[2L]], c("character", "integer64")))
  }
  logical_term(member_expr(x, set))
}

# Of a kind that R stores as a number; the test is false for `NA`.
number_test <- function(x, test) logical_term(is_true_expr(test(double_expr(x))))

logic_rules <- list(
  "==" = comparison_rule("=="),
  "!=" = comparison_rule("!="),
  "<" = comparison_rule("<"),
  "<=" = comparison_rule("<="),
  ">" = comparison_rule(">"),
  ">=" = comparison_rule(">="),
  "&" = function(scope, e1, e2) connect(both, e1, e2),
  "|" = function(scope, e1, e2) connect(either, e1, e2),
  "!" = function(scope, x) logical_term(form("not", truth_expr(x))),
  xor = function(scope, x, y) logical_term(form("ne", truth_expr(x), truth_expr(y))),
  as.logical = function(scope, x) logical_term(truth_expr(x)),
  "%in%" = membership,
  is.na = function(scope, x) logical_term(missing_expr(x)),
  is.nan = function(scope, x) number_test(x, function(expr) form("is_nan", expr)),
  is.finite = function(scope, x) number_test(x, is_finite_expr),
  is.infinite = function(scope, x) {
    number_test(x, function(expr) form("eq", form("abs", expr), Inf))
  },
  between = function(scope, x, left, right) {
    need_leading(x, left, right)
    terms <- list(x, left, right)
    if (!all(vapply(terms, is_kind, NA, plain_kinds))) terms <- cast_common(scope, terms)
    decline_unless(!is_kind(terms[[1L]], "factor"))
    # vctrs compares strings as bytes in any locale.
    side <- function(op, bound) {
      if (!is_kind(bound, "character")) {
        return(comparison(scope, op, terms[[1L]], bound))
      }
      logical_term(form(comparison_forms[[op]], terms[[1L]], bound))
    }
    connect(both, side(">=", terms[[2L]]), side("<=", terms[[3L]]))
  },
  near = function(scope, x, y, tol = new_constant(sqrt(.Machine$double.eps))) {
    comparison(scope, "<", signed_term(arithmetic("-", x, y), "abs"), tol)
  }
)
