# Functions of strings.

string_term <- function(expr, ...) new_term(expr, character(), ...)

# As `as.character()`. The device does not spell numbers.
characters_expr <- function(scope, x) {
  if (is_constant(x)) {
    return(expr_of(new_constant(as.character(x[["value"]]))))
  }
  if (is_kind(x, "logical")) {
    return(form("if_else", x, "TRUE", "FALSE"))
  }
  need_kind(x, "character", "factor")
  cast_term(scope, x, character())$expr
}

# Patterns that mean the same to R's default engine and to the device's: literal characters,
# escaped punctuation, `.`, anchors, groups, alternatives, simple brackets and single repeats.
is_portable_pattern <- function(pattern) {
  bracket <- "\\[\\^?(?:a-z|A-Z|0-9|[A-Za-z0-9 _.,;/@#])+\\]"
  single <- paste("[^][\\\\^$|(){}*+?]", "\\\\[][\\\\^$|(){}*+?.d]", bracket, sep = "|")
  repeats <- "(?:[*+?]|\\{\\d{1,2}(?:,\\d{0,2})?\\})?"
  branch <- sprintf("\\^?(?:(?:%s|\\((?1)\\))%s)+\\$?", single, repeats)
  grepl(sprintf("\\A(%s(?:\\|%s)*)\\z", branch, branch), pattern, perl = TRUE)
}

search_expr <- function(expr, pattern, is_fixed) {
  if (is_fixed) {
    decline_unless(nzchar(pattern))
    return(form("contains", expr, pattern))
  }
  decline_unless(is_portable_pattern(pattern))
  # R's `.` matches a newline, and its `\d` only the ASCII digits.
  pattern <- gsub("\\\\\\\\(*SKIP)(*FAIL)|\\\\d", "[0-9]", pattern, perl = TRUE)
  form("matches", expr, paste0("(?s)", pattern))
}

# R's cases come from the system and the locale. They are Unicode's for these letters unless R
# says otherwise here, and a column with any other letter is left to R.
case_rule <- function(name, convert) {
  function(scope, x) {
    upper <- intToUtf8(c(0x41:0x5a, 0xc0:0xd6, 0xd8:0xde, 0x410:0x42f))
    lower <- intToUtf8(c(0x61:0x7a, 0xe0:0xf6, 0xf8:0xfe, 0x430:0x44f))
    decline_unless(convert(c(upper, lower))[[1L]] == convert(c(upper, lower))[[2L]])
    expr <- characters_expr(scope, x)
    unsure <- sprintf("[\\p{Changes_When_Casemapped}--[%s%s]]", upper, lower)
    decline_unless(!isTRUE(probe(scope, "any", form("matches", expr, unsure))))
    string_term(form(name, expr))
  }
}

affix_term <- function(name, x, affix) {
  need_kind(x, "character")
  logical_term(form(name, x, string_setting(affix)))
}

substring_term <- function(scope, x, start, stop) {
  start <- max(whole_setting(start), 1L)
  size <- max(as.double(whole_setting(stop)) - start + 1, 0)
  string_term(form("substr", characters_expr(scope, x), number_expr(start - 1L), number_expr(size)))
}

pasted_term <- function(scope, terms, separator) {
  decline_unless(is.null(names(terms)))
  spell <- function(term) form("fill_null", characters_expr(scope, term), "NA")
  parts <- lapply(terms, spell)
  if (nzchar(separator)) parts <- c(rbind(list(separator), parts))[-1L]
  string_term(do.call(form, c("concat", parts)))
}

text_rules <- list(
  as.character = function(scope, x) string_term(characters_expr(scope, x)),
  nchar = function(scope, x) {
    need_kind(x, "character")
    new_term(form("char_length", x), integer())
  },
  nzchar = function(scope, x) {
    need_kind(x, "character")
    logical_term(form("fill_null", form("gt", form("byte_length", x), 0L), TRUE))
  },
  toupper = case_rule("upper", toupper),
  tolower = case_rule("lower", tolower),
  startsWith = function(scope, x, prefix) affix_term("starts_with", x, prefix),
  endsWith = function(scope, x, suffix) affix_term("ends_with", x, suffix),
  substr = substring_term,
  substring = function(scope, text, first, last = formals(substring)$last) {
    substring_term(scope, text, first, setting(last) %||% .Machine$integer.max)
  },
  trimws = function(scope, x, which = "both") {
    name <- c(both = "strip", left = "lstrip", right = "rstrip")[[string_setting(which)]]
    string_term(form(name, characters_expr(scope, x), " \t\r\n"))
  },
  grepl = function(scope, pattern, x, ..., fixed = FALSE) {
    decline_unless(...length() == 0L)
    found <- search_expr(characters_expr(scope, x), string_setting(pattern), flag_setting(fixed))
    logical_term(is_true_expr(found))
  },
  paste = function(scope, ..., sep = " ") pasted_term(scope, list(...), string_setting(sep)),
  paste0 = function(scope, ...) pasted_term(scope, list(...), "")
)
