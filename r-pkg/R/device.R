#' The device and the library
#'
#' The device opens on first use. Without a usable adapter the package still loads, and each
#' computation raises the error that `am_load_error()` gives.
#'
#' @return
#' * `am_available()`: whether a device opens. It never raises an error, nor do the next two.
#' * `am_load_error()`: why none opens, or `NULL`.
#' * `am_lib_path()`: the package's shared library.
#' * `am_version()`, `am_device_name()`: strings.
#' * `am_device_info()`: a list that describes the adapter.
#' * `am_stats()`: a list of running totals, such as `bytes_uploaded` and `device_bytes`.
#' @examples
#' if (am_available()) am_device_name() else am_load_error()
#' @export
am_available <- function() {
  is.null(am_load_error())
}

#' @rdname am_available
#' @export
am_load_error <- function() {
  outcome <- tryCatch(am_device_info(), arrowmetal_error = conditionMessage)
  if (is.character(outcome)) outcome
}

#' @rdname am_available
#' @export
am_lib_path <- function() {
  getLoadedDLLs()[["arrowmetal"]][["path"]]
}

#' @rdname am_available
#' @export
am_version <- function() {
  inquire("version")
}

#' @rdname am_available
#' @export
am_device_name <- function() {
  am_device_info()$name
}

#' @rdname am_available
#' @export
am_device_info <- function() {
  native("device_info")
}

#' @rdname am_available
#' @export
am_stats <- function() {
  inquire("stats")
}

#' Compile the kernels for this machine
#'
#' Compiles every kernel that a query can need, and keeps them for this and all later processes.
#' Without this call, the first processes that use the GPU compile them in the background.
#'
#' @param progress Whether to count the kernels on the console as they are done.
#' @return The number of kernels, invisibly.
#' @examples
#' \dontrun{
#' am_precompile()
#' }
#' @export
am_precompile <- function(progress = interactive()) {
  invisible(native("precompile", flag(progress)))
}

#' Queue several calls before waiting for the GPU
#'
#' Inside `expr`, a call waits for the device only if it needs a count or a value back. An error
#' that only the device can find, such as an index out of range, may be raised at the end.
#'
#' @param expr The code to run.
#' @return The value of `expr`.
#' @examplesIf am_available()
#' x <- am_array(c(4, 9, 6))
#' as.vector(am_batch(am_if_else(am_compare(x, ">", 5), x, 0)))
#' @export
am_batch <- function(expr) {
  batch <- native("begin_batch")
  on.exit(routine("finish_batch", batch))
  force(expr)
  inquire("finish_batch", batch)
  expr
}
