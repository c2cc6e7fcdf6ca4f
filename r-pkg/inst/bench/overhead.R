# What the binding adds to each call: all of its time but that of the one Rust routine that does the
# work. Other routines, the clock and the collection of dropped results all count as added.
#
#     Rscript overhead.R [ROWS [REPEATS]]

library(arrowmetal)

given <- as.numeric(commandArgs(trailingOnly = TRUE))
settings <- replace(c(rows = 1e7, repeats = 25), seq_along(given), given)
rows <- settings[["rows"]]
set.seed(1)
x <- am_array(runif(rows))
keys <- am_array(sample(1000L, rows, replace = TRUE))
mask <- am_compare(x, ">", 0.5)
positions <- am_argsort(keys)
groups <- am_group_by(keys)

# Each call, under the name of its routine. The first skips the binding, so it shows the cost of
# measuring.
calls <- expression(
  reduce_to_scalar = routine("reduce_to_scalar", x, "sum"),
  reduce_to_scalar = am_sum(x), call_function = am_compare(x, ">", 0.5), plan_run = x * 2,
  filter = am_filter(x, mask), take = am_take(x, positions), lexsort = am_argsort(keys),
  lexsort = am_top_k(x, 100), group_by = am_group_by(keys), group_aggregate = groups$sum(x),
  export = as_arrow_array(x)
)

# So that R compiles nothing of this script while it is timed.
compiled <- compiler::cmpfun

# Making a POSIXct of each reading would cost as much as some of what is measured.
now <- compiled(function() 1000 * .Internal(Sys.time()))
clock <- new.env()

# The package reaches the library through this one function.
untimed <- utils::getFromNamespace("routine", "arrowmetal")
routine <- compiled(function(name, ...) {
  if (name != clock$routine) {
    return(untimed(name, ...))
  }
  list(...)
  start <- now()
  result <- .Call(clock$address, ...)
  clock$rust <- c(clock$rust, now() - start)
  result
})
utils::assignInNamespace("routine", routine, "arrowmetal")

# The arrow package's import, which builds its R6 object.
import <- arrow::Array$import_from_c
assign("import_from_c", envir = arrow::Array, compiled(function(...) {
  list(...)
  start <- now()
  result <- import(...)
  clock$arrow <- now() - start
  result
}))

split_time <- compiled(function(call) {
  clock$rust <- NULL
  clock$arrow <- 0
  start <- now()
  eval(call, globalenv())
  total <- now() - start
  stopifnot(length(clock$rust) == 1L)
  c(rust = clock$rust, added = total - clock$rust, arrow = clock$arrow)
})

measure <- function(call, name) {
  clock$routine <- name
  clock$address <- utils::getFromNamespace(paste0("wrap__", name), "arrowmetal")$address
  # The first calls load R code, translate, and compile kernels.
  replicate(2L, split_time(call))
  times <- replicate(settings[["repeats"]], split_time(call))
  added <- times["added", ]
  c(
    rust = median(times["rust", ]), added = median(added), quantile(added, c(0.25, 0.75)),
    mean = mean(added), in_arrow = median(times["arrow", ])
  )
}

times <- t(mapply(measure, calls, names(calls)))
rownames(times) <- vapply(calls, deparse, "")
cat(format(rows, big.mark = ",", scientific = FALSE), "rows on", am_device_name(), "in ms\n")
cat("Medians, and the quartiles and mean of `added`, which includes `in_arrow`\n")
options(width = 100)
print(round(times, 3))
