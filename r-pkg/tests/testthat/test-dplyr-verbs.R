library(dplyr, warn.conflicts = FALSE)

frame <- awkward_table(300L)

test_that("columns are chosen and named by tidyselect", {
  wanted <- c("x", "s")
  expect_translated(frame, select(., new = i, all_of(wanted), starts_with("d"), !where(is.numeric)))
  expect_translated(frame, group_by(., g, k) |> select(key = k, x) |> rename(`a "b"` = x))
  expect_translated(frame, relocate(., where(is.factor), .after = id) |> rename_with(toupper, i:z))
  expect_translated(frame, group_by(., g, k) |> ungroup(g))
  expect_fallback(frame, select(., where(function(column) anyNA(column))), "where")
  expect_identical(pull(arrange(am_table(frame), j), x, name = s), pull(arrange(frame, j), x, s))
})

test_that("mutate() sees earlier columns, pronouns and the caller's variables", {
  x <- 100
  name <- "i"
  expect_translated(frame, mutate(., a = .data$x + .env$x, x = a * 2, b = .data[[name]], s = NULL))
  expect_translated(frame, mutate(., a = i + 1L, one = 1, none = NA, .keep = "unused", .before = 1))
  expect_translated(frame, mutate(., i + j, c = 2, e = c + mean(c(frame$j)), .keep = "used"))
  expect_translated(frame, group_by(., g) |> transmute(k, g = is.na(g), size = n()))
  expect_translated(frame, mutate(., share = x / sum(x, na.rm = TRUE), .by = c(g, f)))
  twice <- function(table, column) mutate(table, "{{ column }}_2" := {{ column }} * 2)
  expect_translated(frame, twice(., x))
})

test_that("across() takes functions, lambdas and lists", {
  expect_translated(frame, mutate(., across(c(i, x), ~ .x + i)))
  expect_translated(frame, mutate(., across(l, \(v) !v, .names = "no_{.col}")))
  expect_translated(frame, group_by(., k) |> summarise(
    across(where(is.integer), list(low = min, ~ sum(.x, na.rm = TRUE))), across(x, max)
  ))
  expect_translated(frame, filter(., if_any(c(i, x), is.na) | if_all(i:j, ~ .x > 3)))
  expect_translated(frame, count(., pick(g, l)) |> arrange(across(c(n, g))))
})

test_that("a function's parameter is not the column of that name", {
  expect_translated(frame, mutate(., across(c(i, j), function(x) x * 2), .keep = "unused"))
  expect_translated(frame, mutate(., across(i, function(x) x * 2), .keep = "used"))
  scaled <- function(table, by) mutate(table, across(c(i, j), function(x) x * {{ by }}))
  expect_translated(frame, scaled(., x))
  expect_translated(frame, summarise(., across(j, function(x) sum(x[x > 2L])), .by = g))
  expect_fallback(frame, mutate(., across(j, function(pi) sin(pi))), "`sin\\(\\)`")
})

test_that("a formula from elsewhere sees its own variables", {
  j <- 3L
  times <- ~ .x * j
  case <- j > 2L ~ 1
  expect_fallback(frame, mutate(., across(i, times)), "`across\\(\\)`")
  expect_fallback(frame, mutate(., y = case_when(!!case)), "`case_when\\(\\)`")
})

test_that("across() takes its functions from a variable, and `desc`", {
  ends <- list(least = min, most = ~ max(.x))
  twice <- ~ .x * 2
  expect_translated(frame, summarise(., across(c(id, j), ends), .by = g))
  expect_translated(frame, mutate(., across(c(id, j), twice)))
  expect_translated(frame, arrange(., across(c(l, f, d, x), desc)))
})

test_that("groups come in dplyr's order", {
  for (key in c("g", "z", "f", "big", "t")) {
    expect_translated(frame, group_by(., .data[[key]], l) |> summarise(n = n(), total = sum(i)))
    expect_translated(frame, summarise(., n = n(), .by = all_of(c(key, "l"))))
  }
  for (groups in c("drop", "keep", "drop_last")) {
    expect_translated(frame, group_by(., k, up = x > 0) |> summarise(n = n(), .groups = groups))
  }
  expect_translated(frame, group_by(., k) |> group_by(g, .add = TRUE) |> summarise())
  expect_translated(frame, summarise(., m = max(j), v = sum(j - m), j = min(j), j + 1L, .by = k))
})

test_that("`.drop = FALSE` gives groups without rows", {
  few <- frame[1:12, ]
  expect_translated(few, count(., f, .drop = FALSE))
  expect_translated(few, count(., f, g, o, .drop = FALSE))
  expect_translated(few, count(., g, f, .drop = FALSE))
  expect_translated(few[0L, ], count(., g, f, k, .drop = FALSE))
  expect_translated(few[0L, ], count(., f, g, .drop = FALSE))
  expect_translated(few, group_by(., f, o, .drop = FALSE) |> summarise(
    sum(x), mean(x), max(j), first(s), n_distinct(g), all(l), median(j)
  ))
  expect_fallback(few, group_by(., g, .drop = FALSE) |> filter(g == "a"), "drop")
})

test_that("counts are dplyr's", {
  expect_translated(frame, count(., g, k, sort = TRUE))
  expect_translated(frame, group_by(., k) |> count(n = l, wt = x))
  expect_translated(frame, group_by(., k, l) |> tally(name = "rows"))
  expect_translated(frame, add_count(., g, wt = i))
  expect_translated(frame, count(.))
})

test_that("sorts are stable, with missing values last", {
  expect_translated(frame, arrange(., desc(z), s))
  expect_translated(frame, arrange(., f, desc(o), -j))
  expect_translated(frame, group_by(., g) |> arrange(desc(big), .by_group = TRUE))
  expect_translated(frame[1:9, c("k", "id")], inner_join(., frame, "k") |> arrange(l))
})

test_that("distinct() and slices keep dplyr's rows", {
  expect_translated(frame, distinct(., z, f))
  expect_translated(frame, group_by(., g) |> distinct(odd = j %% 2L, .keep_all = TRUE))
  expect_translated(frame, select(., l, s) |> distinct())
  expect_translated(frame, slice_head(., n = 7) |> slice_head(n = -2) |> slice_tail(prop = 0.5))
  expect_translated(frame, group_by(., g) |> slice_head(n = 2))
  expect_translated(frame, slice_head(., prop = 0.1, by = g))
  expect_translated(frame, slice_max(., z, n = 3, by = f))
  expect_translated(frame, group_by(., k) |> slice_min(i, n = 70, with_ties = FALSE, na_rm = TRUE))
  expect_translated(frame, filter(., x > mean(x, na.rm = TRUE), row_number() < 30, .by = k))
})

test_that("the six joins have dplyr's rows, order and names", {
  left <- frame[1:40, c("id", "g", "z", "k", "f", "x")]
  right <- awkward_table(25L, seed = 2L)[c("g", "z", "j", "o", "x", "id")]
  for (join in list(inner_join, left_join, right_join, full_join, semi_join, anti_join)) {
    expect_translated(left, join(., right, c("g", "z")))
    expect_translated(left, join(., right, join_by(z, k == j), na_matches = "never"))
    expect_translated(left, group_by(., g) |> join(right[0L, ], join_by(g)))
  }
  expect_translated(left, full_join(., right, c(k = "x"), suffix = c("", "_y")))
  expect_translated(left, full_join(., mutate(right, f = factor(g)), "f"))
  expect_translated(left, right_join(., right, join_by(f == g), keep = TRUE))
  expect_translated(left, left_join(., right, "g", multiple = "last"))
  expect_translated(left, left_join(., summarise(., total = sum(id), .by = g)))
  expect_translated(left, cross_join(., right[1:3, ]))
  expect_fallback(left, inner_join(., right, join_by(k < j)), "inner_join")
  expect_error(left_join(am_table(left), right, "g", relationship = "one-to-one"), "at most 1 row")
  expect_error(left_join(am_table(left), right, c(g = "j")), "incompatible types")
})

test_that("a data frame keeps its class and row names, and any column is carried", {
  expect_translated(mtcars, filter(., cyl > 4) |> arrange(mpg) |> mutate(a = hp / wt) |> head(9L))
  expect_translated(mtcars, count(., cyl) |> left_join(mtcars, "cyl"))
  expect_translated(iris, group_by(., Species) |> summarise(top = max(Sepal.Length)))
  odd <- tibble(
    a = 3:1, list = list(1, "b", NULL), frame = tibble(p = 1:3), named = c(u = 1, v = 2, w = 3),
    whole = .Date(1:3), local = .POSIXct(c(1, 2, 3))
  )
  expect_translated(odd, mutate(., copy = list, later = whole + 1L))
  expect_translated(odd, arrange(., a) |> full_join(tibble(a = 3:4), "a"))
  expect_fallback(odd, mutate(., named * 2), "attributes")
})

pipeline <- quote(
  . |>
    filter(j > 1L, d >= as.Date("1970-01-01") | is.na(d)) |>
    mutate(y = if_else(l, x * 2, i / 4), big = big + 1L) |>
    group_by(g, f) |>
    summarise(n = n(), y = sum(y, na.rm = TRUE), i = sum(i), big = max(big), .groups = "drop") |>
    arrange(desc(n))
)

test_that("tables of any length agree", {
  for (rows in c(0L, 1L, 33L, 1024L, 65537L)) {
    data <- awkward_table(rows)
    expect_translated(data, !!pipeline)
    expect_translated(data, mutate(., sum = cumsum(j), .by = k) |> arrange(z) |> distinct(sum, s))
    expect_translated(data, summarise(., sum(x), mean(j), min(j), n_distinct(s), first(f), any(l)))
  }
  expect_translated(awkward_table(1000001L), !!pipeline)
})

test_that("Arrow tables and Parquet files give what arrow's data frame does", {
  whole <- arrow::arrow_table(mutate(frame, small = bit64::as.integer64(j)))
  whole$byte <- whole$i$cast(arrow::int8())
  whole$single <- whole$x$cast(arrow::float32())
  whole$metadata$r <- NULL
  chunked <- arrow::concat_tables(whole$Slice(3L, 100L), whole$Slice(0L, 0L), whole$Slice(150L))
  paths <- c(withr::local_tempfile(), withr::local_tempfile())
  for (path in paths) arrow::write_parquet(chunked, path, chunk_size = 64L)
  inputs <- list(
    list(chunked, as_tibble(chunked)),
    list(paths, bind_rows(lapply(paths, arrow::read_parquet)))
  )
  for (input in inputs) {
    table <- am_table(input[[1L]])
    expect_translated(input[[2L]], !!pipeline, table = table)
    expect_translated(input[[2L]], filter(., byte > 0, o > "lo", small * 1.5 > 4), table = table)
  }
})

test_that("random pipelines agree", {
  steps <- rlang::exprs(
    filter(., x > -4 | is.na(i)), filter(., j >= median(j)), mutate(., i = i * j - 3L),
    mutate(., x = coalesce(lag(x), x) + n()), mutate(., j = j - min(j)), arrange(., desc(i), g),
    group_by(., g), group_by(., f, k), ungroup(.), distinct(., i, k, .keep_all = TRUE),
    slice_head(., n = 40), semi_join(., frame[1:30, ], c("g", "k")), compute(.),
    summarise(group_by(., g, k, f), i = sum(i, na.rm = TRUE), j = max(j), x = first(x))
  )
  withr::local_seed(8L)
  for (round in 1:20) {
    assigned <- function(step) call("<-", quote(.), step)
    chain <- as.call(c(quote(`{`), lapply(sample(steps, 5L, replace = TRUE), assigned)))
    expect_translated(frame[c("g", "k", "f", "i", "j", "x")], !!chain)
  }
})

test_that("a pipeline may be deeper than a plan", {
  add <- function(table, times) mutate(table, j = j + 1, j = j * 1, j = j - 0.5, j = j / 1)
  expect_translated(frame["j"], Reduce(add, 1:70, .))
  center <- function(table, times) mutate(table, j = j * 1 - max(j + 1), .by = k)
  expect_translated(frame[c("j", "k")], Reduce(center, 1:70, .))
})

test_that("an expression may be larger than the library's", {
  steps <- rep(rlang::exprs(x = round(x, 1) %/% 0.25, i = min_rank(i) + sum(i > 0L)), 6L)
  expect_translated(frame[1:40, c("x", "i")] |> filter(!is.na(i)), mutate(., !!!steps))
  doubled <- rep(rlang::exprs(j = j + j), 16L)
  expect_translated(frame["j"], mutate(., j = sum(j), !!!doubled))
})

test_that("a verb's windows share a step", {
  table <- mutate(am_table(frame), a = x - mean(x), b = a / n(), .by = k)
  logical_plan <- sub("PHYSICAL PLAN.*", "", capture_output(explain(table)))
  expect_identical(lengths(gregexpr("WINDOW", logical_plan)), 1L)
  expect_match(logical_plan, "WINDOW")
})

test_that("a window sees the rows that its verb was given, within its own groups", {
  expect_translated(frame, slice_min(., min_rank(x) - cumsum(j), n = 5, by = g))
  expect_translated(frame, summarise(., sum(cumsum(j) - max(j)), n_distinct(l, lag(g)), .by = k))
  mixed <- function(table) mutate(table, p = ifelse(k %in% 1L, 0.5, j), top = max(p), .by = k)
  expect_translated(frame, mixed(.) |> filter(k == 2L))
  expect_translated(frame, mutate(., copy = f) |> count(f, copy, .drop = FALSE) |> distinct())
  expect_translated(frame, mutate(., copy = g) |> distinct(g, copy) |> slice_head(by = c(g, copy)))
})

test_that("a table describes itself without running", {
  table <- am_table(frame) |> group_by(g) |> summarise(total = sum(i), top = max(d))
  expect_output(print(table), "3 column.*total +<int or dbl>.*top +<date>")
  expect_output(explain(table), "total_")
  expect_identical(dim(table), c(4L, 3L))
  expect_identical(table$g, c("B", "a", "b", NA))
  expect_error(am_table(1), class = "arrowmetal_invalid_input")
})

test_that("a column that R makes double is so in padded rows and in groups without rows", {
  values <- tibble(k = c(1L, 1L, 3L, 3L), v = c(2L, 3L, 10L, 11L), ok = c(TRUE, TRUE, FALSE, FALSE))
  keys <- tibble(k = 1:4)
  medians <- function(table) summarise(table, m = median(v), .by = k)
  lagged <- function(table) mutate(table, before = lag(m), total = sum(m, na.rm = TRUE))
  expect_translated(values, lagged(full_join(medians(.), keys[c(2, 3, 4), ], "k")))
  expect_translated(values, lagged(right_join(medians(.), keys, "k")))
  ours <- lagged(left_join(am_table(keys), medians(am_table(values)), "k"))
  expect_exact(collect(ours), lagged(left_join(keys, medians(values), "k")))

  values$f <- factor(values$k, 1:3)
  mixed <- function(table) mutate(table, p = ifelse(v > 2L, v, 0.5))
  expect_translated(values, mutate(count(mixed(.), f, wt = p, .drop = FALSE), r = cumsum(n)))
  expect_translated(values, mutate(summarise(mixed(.), s = sum(p[ok]), .by = k), r = cumsum(s)))
})

test_that("a symbol that is a value stays one", {
  name <- quote(pi)
  expect_translated(tibble(a = 1:2), mutate(., b = as.character(name)))
})

test_that("a verb within another verb has its own groups", {
  rows <- function() n()
  inner <- function(table) quietly(collect(mutate(table, a = ntile(n = 2), b = rows())))
  frame <- tibble(x = 1:6)
  expect_exact(mutate(tibble(a = 1), r = list(inner(am_table(frame))))$r[[1L]], inner(frame))
})

test_that("a part of a day is dropped where R drops it", {
  expect_columns(tibble(d = .Date(c(1.5, -0.5, 2))), d %in% .Date(c(1, -0.25)), format(d, "%H"))
})

test_that("deprecated ways to join and to order are left to dplyr", {
  frame <- tibble(k = c(1, 1), g = c("b", "B"))
  join <- function(table) suppressWarnings(left_join(table, frame, "k", multiple = "warning"))
  expect_fallback(frame, join(.), "multiple")
  withr::local_options(dplyr.legacy_locale = TRUE)
  expect_fallback(frame, suppressWarnings(count(., g)), "locale")
})

test_that("strings that the locale cannot read are carried, and no caller's are changed", {
  latin <- tibble(s = iconv("caf\u00e9", "UTF-8", "latin1"))
  expect_translated(latin, mutate(., n = nchar(s)))
  expect_identical(Encoding(latin$s), "latin1")
  withr::local_locale(c(LC_CTYPE = "C"))
  bytes <- as.raw(c(0x63, 0xc3, 0xa9))
  frame <- tibble(s = rawToChar(bytes), marked = `Encoding<-`(rawToChar(bytes), "bytes"), n = 1)
  expect_translated(frame, filter(., n > 0))
  expect_identical(charToRaw(frame$s), bytes)
})
