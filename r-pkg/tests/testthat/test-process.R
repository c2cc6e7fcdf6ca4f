test_that("the device and the library are described", {
  expect_true(am_available())
  expect_null(am_load_error())
  expect_true(file.exists(am_lib_path()))
  expect_identical(am_version(), as.character(utils::packageVersion("arrowmetal")))
  expect_identical(am_device_info()$name, am_device_name())
})

test_that("the package loads without an adapter, and computing then says why", {
  printed <- in_new_process(WGPU_ADAPTER_NAME = "no such adapter", {
    library(arrowmetal)
    raised <- tryCatch(am_sum(1), arrowmetal_device = conditionMessage)
    writeLines(c(am_available(), identical(raised, am_load_error()), raised))
  })
  expect_identical(printed[1:2], c("FALSE", "TRUE"))
  expect_match(printed[[3]], "no such adapter")
})

test_that("am_precompile() keeps every kernel, and counts them", {
  folder <- withr::local_tempdir()
  printed <- in_new_process(ARROWMETAL_CACHE_DIR = folder, {
    counted <- capture.output(count <- arrowmetal::am_precompile(TRUE), type = "message")
    writeLines(c(count, sub(".*\r", "", counted)))
  })
  kept <- length(Sys.glob(file.path(folder, "kernels", "*", "set", "*")))
  expect_gt(kept, 100)
  expect_identical(printed, c(as.character(kept), sprintf("%d of %d kernels", kept, kept)))
  expect_error(am_precompile("yes"), "progress", class = "arrowmetal_invalid_input")
})

test_that("as_arrow_array works whichever package is attached last", {
  printed <- in_new_process({
    library(arrowmetal)
    x <- am_array(1:3)
    cat(as_arrow_array(x)$length(), "")
    library(arrow)
    cat(as_arrow_array(x)$length(), "")
    detach("package:arrowmetal")
    library(arrowmetal)
    cat(as_arrow_array(x)$length(), as_arrow_array(1:2)$length(), "\n")
  })
  expect_identical(printed, "3 3 3 2 ")
})

test_that("a forked child is told what to do, and can read earlier results", {
  x <- am_array(as.double(1:1e5))
  sorted <- as.vector(am_sort(x))
  work <- function(i) list(sum(sorted), tryCatch(am_sum(x), arrowmetal_device = conditionMessage))
  results <- parallel::mclapply(1:2, work, mc.cores = 2)
  expect_identical(results[[1]][[1]], am_sum(x))
  expect_match(results[[2]][[2]], "makeCluster")
})

test_that("dplyr runs a data frame's pipeline in a forked child", {
  printed <- in_new_process({
    library(arrowmetal)
    pipeline <- function(table) dplyr::summarise(table, mpg = max(mpg), .by = cyl)
    work <- function(i) suppressMessages(dplyr::collect(pipeline(am_table(mtcars))))
    writeLines(paste(identical(parallel::mclapply(1:2, work, mc.cores = 2)[[2]], pipeline(mtcars))))
  })
  expect_identical(printed, "TRUE")
})

test_that("Ctrl-C ends a long call within a second, and the next call works", {
  printed <- in_new_process(ARROWMETAL_MEMORY_LIMIT = "16000000", {
    library(arrowmetal)
    source <- am_plan_source("t", list(a = 1:60000))
    scan <- '{"op": "scan", "source": "t"}'
    pairs <- sprintf('{"op": "join", "how": "cross", "left": %s, "right": %s}', scan, scan)
    plan <- sprintf('{"op": "unique", "subset": ["a"], "input": %s}', pairs)
    stopifnot(am_available())
    start <- Sys.time()
    system(sprintf("sleep 2 && kill -INT %d", Sys.getpid()), wait = FALSE)
    outcome <- tryCatch(am_plan_run(plan, source), interrupt = function(e) "interrupted")
    late <- as.double(Sys.time() - start, units = "secs") - 2
    writeLines(c(outcome, late < 1, am_sum(1:4)))
  })
  expect_identical(printed, c("interrupted", "TRUE", "10"))
})

test_that("dropped handles are collected before memory is said to be full", {
  printed <- in_new_process(ARROWMETAL_MEMORY_LIMIT = "8000000", {
    library(arrowmetal)
    x <- am_array(1:250000)
    sums <- vapply(1:40, function(i) am_sum(am_bit_not(x)), 0)
    kept <- tryCatch(lapply(1:40, function(i) am_bit_not(x)), error = function(e) class(e)[[1]])
    writeLines(c(all(sums == -sum(1:250000 + 1)), kept, am_max(am_bit_not(x))))
  })
  expect_identical(printed, c("TRUE", "arrowmetal_out_of_memory", "-2"))
})

test_that("a loop that drops its handles stays in bounded memory without a limit", {
  printed <- in_new_process({
    library(arrowmetal)
    x <- am_array(numeric(4e6))
    for (i in 1:32) am_coalesce(x, 1)
    writeLines(format(am_stats()$peak_device_bytes))
  })
  expect_lt(as.double(printed), 32 * 32e6 / 2)
})

test_that("all objects are collected only if the recent ones free too little", {
  x <- am_array(1:10000)
  full <- collect_garbage
  withr::defer(full())
  full()
  seen <- rlang::env(full = 0L)
  local_mocked_bindings(min_garbage = 2^18, collect_garbage = function() {
    seen$full <- seen$full + 1L
    full()
  })
  before <- routine("bytes_in_use")
  state$collect_at <- before + 2^18
  for (i in 1:30) am_bit_not(x)
  expect_lt(routine("bytes_in_use") - before, 2^19)
  expect_identical(seen$full, 0L)
  kept <- lapply(1:10, function(i) am_bit_not(x))
  expect_gt(seen$full, 0L)
  expect_identical(am_max(kept[[1]]), -2)
})

test_that("nothing is lost when the collector runs at every allocation of the library", {
  x <- c(3, NA, 1)
  source <- am_plan_source("t", list(a = x))
  work <- function() {
    column <- am_array(x)
    result <- am_plan_run('{"op": "scan", "source": "t"}', source)
    list(
      am_sum(column), as_arrow_array(am_sort(column)), am_value_counts(column)$counts,
      am_group_by(column)$ids(), result$a, am_device_info()$name,
      tryCatch(am_take(column, am_cast(column, arrow::int32())), error = conditionMessage)
    )
  }
  expected <- lapply(work(), as.vector)
  # Torturing the R code between the calls as well takes over a minute.
  plain <- routine
  local_mocked_bindings(routine = function(...) {
    list(...)
    gctorture(TRUE)
    on.exit(gctorture(FALSE))
    plain(...)
  })
  expect_identical(lapply(work(), as.vector), expected)
})
