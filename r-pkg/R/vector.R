# The generics by which base R combines, indexes and orders a vector. Without them it would see a
# column's pointer.

#' @export
c.am_array <- function(...) am_array(run_in_r("c", list(...)))

#' @export
`[[.am_array` <- function(x, i) {
  if (whole_number(i) < 1 || i > length(x)) {
    fail("`i` must be from 1 to ", count_text(length(x)), ", not ", shown(i))
  }
  as_r(am_slice(x, i - 1, 1))[[1L]]
}

#' @export
rep.am_array <- function(x, ...) x[rep(seq_along(x), ...)]

#' @export
xtfrm.am_array <- function(x) run_in_r("xtfrm", list(x))

#' @export
duplicated.am_array <- function(x, incomparables = FALSE, ...) {
  am_array(run_in_r("duplicated", list(x, incomparables, ...)))
}

#' @export
diff.am_array <- function(x, ...) am_array(run_in_r("diff", list(x, ...)))

#' @export
summary.am_array <- function(object, ...) run_in_r("summary", list(object, ...))

#' @export
all.equal.am_array <- function(target, current, ...) {
  run_in_r("all.equal", list(target, current, ...))
}

#' @export
levels.am_array <- function(x) if (is_dictionary(x)) levels(array_ptype(x))

#' @exportS3Method stats::na.omit
na.omit.am_array <- function(object, ...) without_missing(object)
