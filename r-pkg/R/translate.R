# From R's expressions to terms. A rule takes a scope and then the arguments of R's function, as
# terms, and declines what it cannot do exactly.

rule_families <- function() {
  list(
    syntax = syntax_rules,
    elementwise = c(
      arithmetic_rules, math_rules, logic_rules, choice_rules, text_rules, time_rules
    ),
    aggregate = aggregate_rules,
    window = window_rules
  )
}

named_rule <- function(name) {
  families <- rule_families()
  family <- Find(function(family) name %in% names(families[[family]]), names(families))
  if (!is.null(family)) list(name = name, family = family, apply = families[[family]][[name]])
}

# Whether `fn` is the function that the rule of this name describes. bit64 masks `%in%`.
is_genuine <- function(fn, name) {
  homes <- if (name == "lag") "dplyr" else c("base", "dplyr", "stats", "bit64")
  is_own <- function(home) identical(fn, get0(name, asNamespace(home), inherits = FALSE))
  is.function(fn) && !is.null(Find(is_own, homes))
}

called_function <- function(head, env) {
  if (is.symbol(head)) {
    get0(as.character(head), env, mode = "function")
  } else if (rlang::is_call(head, "::")) {
    eval(head, baseenv())
  } else if (is.function(head)) {
    head
  }
}

head_name <- function(head) {
  if (is.function(head)) "function" else sub("^\\w+::", "", rlang::expr_name(head))
}

is_call_to <- function(expr, env, names) {
  if (!is.call(expr) || rlang::is_quosure(expr)) {
    return(FALSE)
  }
  name <- head_name(expr[[1L]])
  name %in% names && is_genuine(called_function(expr[[1L]], env), name)
}

# Goes by the function, not its name, so a masked one has no rule and an alias has.
find_rule <- function(head, env) {
  fn <- called_function(head, env)
  known <- unlist(lapply(rule_families(), names), use.names = FALSE)
  name <- Find(function(name) is_genuine(fn, name), c(intersect(head_name(head), known), known))
  if (!is.null(name)) c(named_rule(name), fn = fn)
}

# The expression within any quosures, with its environment.
unquoted <- function(expr, env) {
  while (rlang::is_quosure(expr)) {
    env <- rlang::quo_get_env(expr)
    expr <- rlang::quo_get_expr(expr)
  }
  list(expr = expr, env = env)
}

# In the body of a function of `across()`, the column that each parameter stands for. They belong
# to its environment, so that an injected quosure does not see them.
parameters_of <- function(env) attr(env, "parameters")

with_parameters <- function(env, parameters, column) {
  # dplyr rewrites a body, and leaves alone a function within it.
  decline_unless(is.null(parameters_of(env)))
  columns <- rlang::rep_named(parameters, column)
  structure(new.env(parent = env), parameters = columns)
}

# A formula that was made before the verb has its own environment, and sees no column.
formula_env <- function(formula, env, scope) {
  defining_env <- attr(formula, ".Environment")
  decline_unless(
    is.null(defining_env) || !any(all.vars(formula) %in% c(names(scope$columns), ".data"))
  )
  defining_env %||% env
}

# The column that an expression names, if it does.
column_name <- function(expr, env, scope) {
  is_pronoun <- rlang::is_call(expr, c("$", "[[")) && identical(expr[[2L]], quote(.data))
  name <- if (rlang::is_symbol(expr, as.character(names(parameters_of(env))))) {
    parameters_of(env)[[as.character(expr)]]
  } else if (is.symbol(expr)) {
    as.character(expr)
  } else if (is_pronoun && rlang::is_call(expr, "$")) {
    setdiff(as.character(expr[[3L]]), names(parameters_of(env)))
  } else if (is_pronoun) {
    evaluated(expr[[3L]], env, scope)
  }
  if (rlang::is_string(name) && name %in% names(scope$columns)) name
}

# A column of a scope is a term, or a function that makes one.
column_term <- function(name, scope) {
  assign(name, TRUE, envir = scope$used)
  term <- scope$columns[[name]]
  if (is.function(term)) term() else term
}

group_functions <- c(
  "n", "row_number", "pick", "across", "c_across", "if_any", "if_all", "cur_column", "cur_group",
  "cur_group_id", "cur_group_rows", "cur_data", "cur_data_all"
)

called_names <- function(expr) {
  if (is.call(expr)) {
    parts <- as.list(unclass(expr))
    c(head_name(parts[[1L]]), unlist(lapply(parts[-1L], called_names)))
  }
}

# Any other function that asks dplyr for the group fails, unless this verb runs within another.
may_read_group <- function(calls) {
  is_within_verb <- function() tryCatch(dplyr::n() >= 0L, error = function(error) FALSE)
  are_base <- vapply(calls, exists, NA, envir = baseenv())
  any(calls %in% group_functions) || !all(are_base) && is_within_verb()
}

# The value of an expression that reads no column, group or random number. dplyr would evaluate it
# once for each group.
evaluated <- function(expr, env, scope) {
  if (!is.language(expr)) {
    return(expr)
  }
  calls <- called_names(expr)
  seen <- rlang::env(is_constant = !may_read_group(calls))
  touch <- function() {
    seen$is_constant <- FALSE
    decline()
  }
  # R reads a variable while it looks for a function of that name.
  hidden <- setdiff(names(c(scope$columns, parameters_of(env))), setdiff(calls, all.vars(expr)))
  columns <- new.env(parent = emptyenv())
  for (name in hidden) makeActiveBinding(name, touch, columns)
  mask <- rlang::new_data_mask(columns)
  mask$.data <- rlang::as_data_pronoun(mask)
  seed <- globalenv()$.Random.seed
  value <- if (seen$is_constant) {
    tryCatch(rlang::eval_tidy(expr, mask, env), error = function(error) seen$is_constant <- FALSE)
  }
  if (!identical(seed, globalenv()$.Random.seed)) {
    if (!is.null(seed)) rlang::env_bind(globalenv(), .Random.seed = seed)
    seen$is_constant <- FALSE
  }
  if (!seen$is_constant) {
    what <- if (is.call(expr)) paste0(calls[[1L]], "()") else as.character(expr)
    is_masked <- is.call(expr) && !is.null(named_rule(calls[[1L]]))
    decline(sprintf("`%s`%s has no translation", what, if (is_masked) ", as it is here," else ""))
  }
  value
}

translate <- function(expr, env, scope, as_number = FALSE) {
  bare <- unquoted(expr, env)
  name <- column_name(bare$expr, bare$env, scope)
  if (!is.null(name)) {
    return(column_term(name, scope))
  }
  rule <- if (is.call(bare$expr)) find_rule(bare$expr[[1L]], bare$env)
  if (is.null(rule)) {
    return(new_constant(evaluated(bare$expr, bare$env, scope)))
  }
  if (as_number && rule$name == "format") rule$apply <- field_number_rule
  with_rule_name(rule$name, translate_call(rule, as.list(bare$expr)[-1L], bare$env, scope))
}

with_rule_name <- function(name, code) {
  tryCatch(code, error = function(error) {
    reason <- sprintf("`%s()` has no translation for these arguments", name)
    if (isTRUE(startsWith(error$reason %||% "", "`"))) stop(error)
    decline(paste(c(reason, error$reason), collapse = ": "))
  })
}

translate_call <- function(rule, arguments, env, scope) {
  if (rule$family == "syntax") {
    return(rule$apply(scope, arguments, env))
  }
  inner <- if (rule$family == "aggregate") scope$rows %||% scope else scope
  of_subset <- if (rule$family == "aggregate") translate_subset(rule, arguments, env, scope)
  if (!is.null(of_subset)) {
    return(of_subset)
  }
  as_number <- rule$name %in% c("as.integer", "as.numeric", "as.double")
  terms <- lapply(lapply(arguments, translate, env, inner, as_number), shortened, inner)
  if (length(terms) > 0L && all(vapply(terms, is_constant, NA))) {
    values <- lapply(terms, function(term) term[["value"]])
    return(new_constant(do.call(rule$fn, values, quote = TRUE)))
  }
  apply_rule(rule, terms, scope)
}

# An aggregate of a column's `x[condition]`, which has `NA` where the condition has. For any other
# argument it gives `NULL`.
translate_subset <- function(rule, arguments, env, scope) {
  rows <- scope$rows %||% scope
  argument <- if (length(arguments) > 0L) unquoted(arguments[[1L]], env)
  is_subset <- is_call_to(argument$expr, argument$env, "[") && length(argument$expr) == 3L
  x <- if (is_subset) shortened(translate(argument$expr[[2L]], argument$env, rows), rows)
  if (is.null(x) || is_constant(x)) {
    return(NULL)
  }
  condition <- shortened(translate(argument$expr[[3L]], argument$env, rows), rows)
  decline_unless(is_kind(condition, "logical") && !is_scalar(condition) && !is_scalar(x))
  terms <- lapply(arguments[-1L], translate, env, rows)
  decline_unless(all(vapply(terms, is_constant, NA)))
  x <- new_term(
    form("if_else", condition, x, x), x$ptype, promotion_condition = x$promotion_condition
  )
  scope$within <- form("fill_null", condition, TRUE)
  apply_rule(rule, c(list(x), terms), scope)
}

# An expression may have 10,000 forms, and a rule may repeat an operand some dozens of times.
max_operand_size <- 100

# The term, with a column in place of a long expression.
shortened <- function(term, scope) {
  is_long <- function(expr) !is.null(expr) && expr_size(expr) > max_operand_size
  parts <- names(Filter(is_long, term[intersect(names(term), c("expr", "promotion_condition"))]))
  term[parts] <- lapply(term[parts], add_column, stage = scope$stage)
  term
}

apply_rule <- function(rule, terms, scope) {
  are_scalar <- length(terms) > 0L && all(vapply(terms, is_scalar, NA))
  if (rule$family != "elementwise") {
    decline_unless(length(terms) == 0L || !is_scalar(terms[[1L]]))
    decline_unless(rule$family == "aggregate" || is.null(scope$rows))
  }
  for (term in Filter(Negate(is_constant), terms)) expr_of(term)
  run <- function(terms) do.call(rule$apply, c(list(scope), terms))
  promotions <- unlist(lapply(terms, function(term) term$promotion_condition))
  if (rule$family == "aggregate" && !is.null(scope$rows)) {
    promotions <- lapply(promotions, summary_promotion, scope)
  }
  result <- run(lapply(terms, without_promotion))
  if (length(promotions) > 0L && is_kind(result, "double")) {
    result <- promoted(
      result, run(lapply(terms, as_integers)), do.call(either, as.list(promotions))
    )
  }
  result$is_scalar <- are_scalar || rule$family == "aggregate"
  if (keeps_names(rule$name)) {
    is_named <- function(term) !is.null(term$label) && is_scalar(term) == are_scalar
    result$label <- Find(is_named, terms)$label
  }
  result
}

keeps_names <- function(name) {
  known <- c(names(arithmetic_rules), names(comparison_forms), names(math_rules))
  isTRUE(name %in% known) && !startsWith(name, "as.") && name != "unname"
}

without_promotion <- function(term) {
  term$promotion_condition <- NULL
  term
}

as_integers <- function(term) {
  if (is.null(term$promotion_condition)) {
    return(term)
  }
  new_term(cast_expr(term, "i32"), integer(), is_scalar = is_scalar(term))
}

# Combines a rule's results for doubles and for integers, choosing by the promotion condition.
promoted <- function(of_doubles, of_integers, promotion_condition) {
  if (is_kind(of_integers, "double") && is.null(of_integers$promotion_condition)) {
    return(of_doubles)
  }
  expr <- pick_expr(promotion_condition, of_doubles, double_expr(of_integers))
  conditions <- c(promotion_condition, of_integers$promotion_condition)
  new_term(expr, double(), promotion_condition = do.call(either, as.list(conditions)))
}

# The terms of a function that takes its length from its first argument.
need_leading <- function(first, ...) {
  decline_unless(!is_scalar(first) || all(vapply(Filter(is.list, list(...)), is_scalar, NA)))
}

# A key to sort by. `NA` and NaN tie.
translate_key <- function(expr, env, scope) {
  key <- unquoted(expr, env)
  descends <- is_call_to(key$expr, key$env, "desc") && length(key$expr) == 2L
  sort_key(translate(if (descends) key$expr[[2L]] else key$expr, key$env, scope), descends)
}

sort_key <- function(term, descends = FALSE) {
  expr_of(term)
  list(present_expr(term), descends)
}

# These rules take a scope, the arguments as they are written, and their environment.
syntax_rules <- list(
  "(" = function(scope, arguments, env) translate(arguments[[1L]], env, scope),
  "{" = function(scope, arguments, env) {
    decline_unless(length(arguments) == 1L)
    translate(arguments[[1L]], env, scope)
  },
  "if" = function(scope, arguments, env) {
    is_first <- flag_setting(translate(arguments[[1L]], env, scope))
    if (is_first || length(arguments) == 3L) {
      translate(arguments[[if (is_first) 2L else 3L]], env, scope)
    } else {
      new_constant(NULL)
    }
  },
  cur_column = function(scope, arguments, env) {
    decline_unless(!is.null(scope$current))
    new_constant(scope$current)
  },
  case_when = function(scope, arguments, env) translate_cases(scope, arguments, env),
  if_any = function(scope, arguments, env) translate_if_across(scope, arguments, env, "|"),
  if_all = function(scope, arguments, env) translate_if_across(scope, arguments, env, "&"),
  row_number = function(scope, arguments, env) translate_rank(scope, arguments, env, "row_number"),
  min_rank = function(scope, arguments, env) translate_rank(scope, arguments, env, "rank"),
  dense_rank = function(scope, arguments, env) translate_rank(scope, arguments, env, "dense_rank")
)
