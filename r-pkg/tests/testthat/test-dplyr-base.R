cars <- mtcars[1:6, 1:4]
cars[2L, "hp"] <- NA

test_that("base R's generics see the table, not the list that holds it", {
  least <- 21
  extra <- 1:6
  calls <- rlang::exprs(
    .[2:3, ], .[, "mpg"], tail(., 2L), is.na(.), anyNA(.), na.omit(.), unique(.["cyl"]),
    duplicated(.["cyl"]), anyDuplicated(.["cyl"]), as.matrix(.), t(.), split(., ~cyl), summary(.),
    subset(., mpg > least, c(hp, cyl)), with(., mean(mpg) + least), within(., a <- hp + least),
    rbind(., cars, .), cbind(., extra, b = 1), . > least, . * ., -., max(., na.rm = TRUE),
    unlist(.), c(., a = 1), all.equal(., cars), all.equal(., . + 1)
  )
  for (call in calls) {
    call <- rlang::new_quosure(call)
    actual <- quietly(on_table(call, am_table(cars)))
    if (inherits(actual, "am_table")) actual <- dplyr::collect(actual)
    expect_exact(actual, on_table(call, cars), label = rlang::as_label(call))
  }
  expect_message(unique(am_table(cars)), "unique.*run by R", class = "arrowmetal_fallback")
})

test_that("an assignment changes the table", {
  edited <- function(x) {
    x$twice <- x$mpg * 2
    x[["disp"]] <- NULL
    x[1L, "cyl"] <- 0
    x[is.na(x)] <- -1
    names(x)[1L] <- "first"
    colnames(x) <- toupper(colnames(x))
    x
  }
  for (frame in list(cars, dplyr::as_tibble(cars))) {
    expect_identical(dplyr::collect(quietly(edited(am_table(frame)))), edited(frame))
  }
})

test_that("cells, row names and Arrow tables are the data frame's", {
  table <- dplyr::filter(am_table(cars), cyl == 6)
  frame <- dplyr::filter(cars, cyl == 6)
  expect_identical(table[[3L, "mpg"]], frame[[3L, "mpg"]])
  expect_identical(table[["Valiant", 3L]], frame[["Valiant", 3L]])
  expect_identical(dimnames(table), dimnames(frame))
  expect_true(arrow::as_arrow_table(table)$Equals(arrow::as_arrow_table(frame)))
})
