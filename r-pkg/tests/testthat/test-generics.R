test_that("operators are R's", {
  doubles <- all_pairs(awkward_doubles, c(2, -0.5, 0, Inf))
  expect_as_r(doubles, a + b, 1 - a, a / b, a %% b, a %/% b, a^2, -a, a > b, a != 0, !a, a & b)
  expect_as_r(all_pairs(awkward_integers), a * b, a / b, a %/% b, a + 0.5, a == b, a > NA)
  expect_as_r(all_pairs(c(TRUE, FALSE, NA)), a | b, a + b, a & c(TRUE, NA, FALSE)[rep(1:3, 3L)])
  expect_as_r(all_pairs(awkward_strings), a == b, a < "b")
  big <- bit64::as.integer64(c("9007199254740993", NA, "-2"))
  expect_as_r(list(a = big), a + 1L, a - big, a == big[1L], sum(a, na.rm = TRUE), max(a), sort(a))
})

test_that("factors and times keep their meaning", {
  frame <- awkward_table(33L)
  expect_as_r(frame, f == "lo", o > "lo", is.na(f), max(o, na.rm = TRUE))
  expect_as_r(frame, sort(f), unique(f), rev(o), f[2:3])
  expect_as_r(frame, d + 1, d > as.Date("2000-01-01"), t - 0.5, range(d, na.rm = TRUE), min(t))
  expect_equal(as.double(as_plain(am_array(frame$d) - .Date(1)), "days"), as.double(frame$d) - 1)
})

test_that("the Math group is R's", {
  expect_as_r(
    list(a = c(2.5, -0.125, 1e10, 0.5, NaN, NA, 3), b = c(5L, -2L, 2e9L, 2e9L, -2e9L, NA, 1L)),
    abs(a), sqrt(a), floor(a), round(a), round(a, 2), round(b, digits = -1), cumsum(b), cummin(b),
    cummax(a[-5L]), cumsum(a[-5L]), is.na(a), is.nan(a), is.finite(a), anyNA(a[1:5]), anyNA(b[1:5])
  )
  expect_as_r(list(a = awkward_doubles), exp(a), log(a), log(a, base = 3), .tolerance = 1e-14)
})

test_that("R's warnings are given", {
  expect_warning(am_array(.Machine$integer.max) + 1L, "integer overflow")
  expect_warning(sqrt(am_array(-1)), "NaNs produced")
  expect_warning(max(am_array(NA_integer_), na.rm = TRUE), "no non-missing")
  expect_no_warning(am_array(c(1L, NA)) + 1L)
})

test_that("summaries are R's", {
  vectors <- list(
    c(1.5, NA, -2, 8), c(1.5, NaN, Inf, -Inf), c(4L, NA, 1L, 9L), rep(2e9L, 2L), c(TRUE, NA, TRUE),
    NA_real_, integer()
  )
  for (a in vectors) {
    for (removes in c(FALSE, TRUE)) {
      expect_as_r(
        list(a = a),
        sum(a, na.rm = removes), prod(a, na.rm = removes), range(a, na.rm = removes),
        max(a, 3L, a, na.rm = removes), median(a, na.rm = removes), all(a > 0, na.rm = removes),
        any(a > 5, na.rm = removes), quantile(a, c(0, 0.3, NA, 1), na.rm = TRUE)
      )
      expect_as_r(list(a = a), mean(a, na.rm = removes), .tolerance = 1e-15)
    }
  }
  expect_error(quantile(am_array(c(1, NaN))), "missing values")
})

test_that("indices are one-based, as R's", {
  expect_as_r(
    list(a = c(5, NA, 7, 8), b = c(TRUE, NA, FALSE, TRUE), i = c(4, NA, 9, 1.9), n = c(-1L, 0L)),
    a[2:3], a[-1L], a[c(0, 9, NA, 1)], a[c(TRUE, FALSE)], a[], a[NULL], a[b], a[!is.na(a)], a[i],
    a[n], a[b[1:2]], a[1:2][b]
  )
  expect_error(am_array(1:3)[c(-1, 1)], "negative")
  expect_error(am_array(1:3)[1, 1], class = "arrowmetal_invalid_input")
})

test_that("columns of any length, sliced or in chunks, agree", {
  for (rows in c(0L, 1L, 33L, 1024L, 65537L, 1000001L)) {
    a <- withr::with_seed(rows, sample(c(NA, NaN, -32:32 / 4), rows + 3L, replace = TRUE))
    whole <- arrow::chunked_array(a[1:2], a[-(1:2)])
    expect_as_r(
      list(a = a[-(1:3)]),
      a * 2 > 1, sum(a, na.rm = TRUE), sort(a), sort(a, TRUE, na.last = FALSE), unique(a), rev(a),
      a[a > 0], median(a, na.rm = TRUE),
      .columns = list(a = am_slice(am_array(whole), 3, rows))
    )
  }
})

test_that("R runs what has no translation, and says so", {
  a <- c(0.5, 2, 4, NA)
  exprs <- rlang::exprs(sin(a), cumprod(a), a + 1:2, mean(a, 0.25, TRUE), range(a, finite = TRUE))
  for (expr in exprs) {
    expect_message(actual <- eval(expr, list(a = am_array(a))), class = "arrowmetal_fallback")
    expect_exact(as_plain(actual), eval(expr))
  }
  expect_error(am_array("a") + 1, "non-numeric")
})

test_that("a repeated call reads its own columns, types and values", {
  for (x in list(1:3, 4:9, c(1.5, NA), .Machine$integer.max - 0:1, 7L)) {
    for (y in list(1L, 2L, 2)) {
      expect_identical(suppressWarnings(as.vector(am_array(x) + y)), suppressWarnings(x + y))
      expect_identical(suppressWarnings(as.vector(y - am_array(x))), suppressWarnings(y - x))
    }
    expect_identical(as.vector(am_array(x) - am_array(rev(x))), x - rev(x))
    expect_identical(max(am_array(x)), max(x))
    expect_identical(max(am_array(x), na.rm = TRUE), max(x, na.rm = TRUE))
  }
})

test_that("what R runs is counted", {
  before <- am_stats()$host_fallbacks
  expect_message(sin(am_array(1:3)), class = "arrowmetal_fallback")
  expect_identical(am_stats()$host_fallbacks, before + 1)
})

test_that("times keep their fractions, and those that Arrow cannot hold are refused", {
  spans <- .difftime(c(1.5, NA, -0.25), "secs")
  expect_exact(as.vector(am_array(spans)), spans)
  expect_exact(as.vector(am_compare(spans, ">", .difftime(1.25, "secs"))), c(TRUE, NA, FALSE))
  whole <- arrow::Array$create(.difftime(c(1, 2), "secs"))
  expect_exact(as.vector(am_compare(whole, ">=", .difftime(1.5, "secs"))), c(FALSE, TRUE))
  expect_exact(as.vector(am_array(.Date(c(1, NaN)))), .Date(c(1, NA)))
  for (x in list(.Date(Inf), .POSIXct(1e13), .difftime(-Inf, "days"))) {
    expect_error(am_array(x), "infinite, or too large", class = "arrowmetal_error")
  }
})

test_that("a call that comes again follows the time zone", {
  times <- .POSIXct(1704067200 + 3600)
  for (zone in c("UTC", "America/New_York")) {
    withr::local_envvar(TZ = zone)
    expect_as_r(list(a = times), a > "2024-01-01")
  }
})

test_that("more of base R sees the values and not the handle", {
  expect_true(quietly(all.equal(am_array(1), 1 + 1e-10)))
  expect_identical(quietly(all.equal(am_array(1), am_array(2))), all.equal(1, 2))
  expect_exact(as.vector(na.omit(am_array(c(1, NA, NaN)))), 1)
  expect_identical(levels(am_array(factor("a", c("b", "a")))), c("b", "a"))
  expect_null(levels(am_array("a")))
  big <- bit64::as.integer64(1:5)
  expect_exact(quietly(quantile(am_array(big))), quantile(big))
})
