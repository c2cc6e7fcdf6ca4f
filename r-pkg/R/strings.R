#' Strings
#'
#' Case is changed by Unicode's one-to-one mappings, whatever the locale.
#'
#' @param x A column of strings, or a factor; see [am_array()].
#' @param text Literal text.
#' @param pattern A regular expression in the syntax of Rust's `regex` crate, to find anywhere.
#' @return An `am_array`, with `NA` where `x` has it.
#' @examplesIf am_available()
#' x <- am_array(c("Oslo", NA, "Lima"))
#' as.vector(am_upper(x))
#' as.vector(am_matches(x, "^O|z$"))
#' @export
am_contains <- function(x, text) test_strings("contains", x, string(text))

#' @rdname am_contains
#' @export
am_equals <- function(x, text) test_strings("str_eq", x, string(text))

#' @rdname am_contains
#' @export
am_starts_with <- function(x, text) test_strings("starts_with", x, string(text))

#' @rdname am_contains
#' @export
am_ends_with <- function(x, text) test_strings("ends_with", x, string(text))

#' @rdname am_contains
#' @export
am_matches <- function(x, pattern) test_strings("matches", x, string(pattern))

#' @rdname am_contains
#' @export
am_upper <- function(x) apply_function("upper", x)

#' @rdname am_contains
#' @export
am_lower <- function(x) apply_function("lower", x)

#' @rdname am_contains
#' @export
am_char_length <- function(x) apply_function("char_length", x)

#' @rdname am_contains
#' @export
am_byte_length <- function(x) apply_function("byte_length", x)

test_strings <- function(name, x, text) {
  call_function(name, am_array(x), scalar_expr(as.vector(text)))
}
