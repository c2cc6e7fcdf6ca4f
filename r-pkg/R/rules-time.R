# Dates, times and their differences.

seconds_expr <- function(x) {
  switch(term_kind(x),
    difftime = scaled_expr(x, unit_seconds[[units(x$ptype)]]),
    Date = scaled_expr(x, 86400),
    POSIXct = expr_of(x),
    decline()
  )
}

# The difference of two POSIXct is absent: R chooses its unit from the values.
time_arithmetic <- function(op, a, b) {
  kinds <- c(term_kind(a), term_kind(b))
  kinds[kinds %in% plain_kinds] <- "number"
  days_expr <- function(x) {
    half_even_expr(form("div", x, 86400 / unit_seconds[[units(x$ptype)]]))
  }
  sides <- switch(paste(kinds[[1L]], op, kinds[[2L]]),
    "Date + number" = , "Date - number" = , "number + Date" = ,
    "POSIXct + number" = , "POSIXct - number" = , "number + POSIXct" = ,
    "difftime + number" = , "difftime - number" = , "difftime * number" = , "difftime / number" = ,
    "number + difftime" = , "number - difftime" = , "number * difftime" = list(a, b),
    "Date - Date" = list(a, b),
    "Date + difftime" = , "Date - difftime" = {
      decline_unless(units(b$ptype) != "weeks" || is_constant(b))
      list(a, if (is_constant(b)) as.double(.Date(0) + b[["value"]]) else days_expr(b))
    },
    "POSIXct + difftime" = , "POSIXct - difftime" = list(a, seconds_expr(b)),
    "difftime + difftime" = , "difftime - difftime" = {
      if (units(a$ptype) == units(b$ptype)) list(a, b) else lapply(list(a, b), seconds_expr)
    },
    decline()
  )
  sides <- lapply(sides, function(side) if (is.list(side)) double_expr(side) else side)
  new_term(form(arithmetic_forms[[op]], sides[[1L]], sides[[2L]]), result_ptype(op, a, b))
}

# A timestamp whose fields are those of a Date, or of a POSIXct in UTC.
instant_expr <- function(x) {
  is_utc <- isTRUE(attr(x$ptype, "tzone")[1L] %in% c("UTC", "GMT"))
  decline_unless(is_kind(x, "Date") || is_utc, "the device knows no time zone but UTC")
  if (is_kind(x, "Date")) x$expr <- form("floor", x)
  seconds <- form("floor", seconds_expr(x))
  finite <- form("if_else", is_finite_expr(x), seconds, null_expr("f64"))
  cast_expr(cast_expr(finite, "i64"), "(timestamp s)")
}

# For each conversion of `format()`: the device's field, its least and greatest values, and the
# seconds in one of them. A date in each month of 2024 lies 31 days from the last.
time_fields <- list(
  "%m" = list("month", 1L, 12L, 31 * 86400), "%b" = list("month", 1L, 12L, 31 * 86400),
  "%B" = list("month", 1L, 12L, 31 * 86400), "%d" = list("day", 1L, 31L, 86400),
  "%j" = list("day_of_year", 1L, 366L, 86400), "%u" = list("weekday", 0L, 6L, 86400),
  "%a" = list("weekday", 0L, 6L, 86400), "%A" = list("weekday", 0L, 6L, 86400),
  "%H" = list("hour", 0L, 23L, 3600), "%M" = list("minute", 0L, 59L, 60),
  "%S" = list("second", 0L, 59L, 1)
)

# R spells each value of the field, from a Monday that begins a leap year.
field_expr <- function(scope, instant, conversion) {
  if (conversion == "%Y") {
    field <- form("year", instant)
    ends <- vapply(c("min", "max"), function(fn) as.double(probe(scope, fn, field)), 0)
    if (anyNA(ends)) ends[] <- 2000
    decline_unless(ends[[1L]] >= 1 && ends[[2L]] <= 9999)
    values <- seq(ends[[1L]], ends[[2L]])
    samples <- ISOdate(values, 1L, 1L)
  } else {
    field_spec <- time_fields[[conversion]]
    decline_unless(!is.null(field_spec))
    field <- form(field_spec[[1L]], instant)
    values <- seq(field_spec[[2L]], field_spec[[3L]])
    samples <- ISOdate(2024L, 1L, 1L, 0L) + (values - field_spec[[2L]]) * field_spec[[4L]]
  }
  lookup_expr(scope, form("sub", field, number_expr(values[[1L]] - 1)), format(samples, conversion))
}

formatted_term <- function(scope, x, format) {
  instant <- add_column(scope$stage, instant_expr(x))
  tokens <- regmatches(format, gregexpr("%.?|[^%]+", format))[[1L]]
  decline_unless(length(tokens) > 0L)
  spell <- function(token) {
    if (startsWith(token, "%")) field_expr(scope, instant, token) else token
  }
  expr <- do.call(form, c("concat", lapply(tokens, spell)))
  expr <- form("if_else", form("is_null", instant), null_expr("str"), expr)
  for (end in c(Inf, -Inf)) expr <- pick_expr(form("eq", x, end), paste(end), expr)
  string_term(expr)
}

# Stands for `format()` inside `as.integer()` or `as.numeric()`, where no string is needed.
field_number_rule <- function(scope, x, format) {
  format <- string_setting(format)
  decline_unless(format %in% c("%Y", "%m", "%d", "%j", "%H", "%M", "%S"))
  field <- form(if (format == "%Y") "year" else time_fields[[format]][[1L]], instant_expr(x))
  new_term(pick_expr(is_finite_expr(x), cast_expr(field, "f64"), x), double())
}

name_rule <- function(short, long) {
  function(scope, x, abbreviate = FALSE) {
    formatted_term(scope, x, if (flag_setting(abbreviate)) short else long)
  }
}

time_rules <- list(
  as.Date = function(scope, x, ..., tz = "UTC") {
    decline_unless(...length() == 0L && string_setting(tz) == "UTC")
    need_kind(x, "Date", "POSIXct", "integer", "double")
    days <- if (is_kind(x, "POSIXct")) form("floor", form("div", x, 86400)) else double_expr(x)
    new_term(days, result_ptype("as.Date", x))
  },
  difftime = function(scope, time1, time2, ..., units) {
    decline_unless(...length() == 0L)
    for (time in list(time1, time2)) need_kind(time, "Date", "POSIXct")
    units <- string_setting(units)
    seconds <- form("sub", seconds_expr(time1), seconds_expr(time2))
    new_term(form("div", seconds, unit_seconds[[units]]), .difftime(double(), units))
  },
  format = function(scope, x, format) formatted_term(scope, x, string_setting(format)),
  weekdays = name_rule("%a", "%A"),
  months = name_rule("%b", "%B")
)
