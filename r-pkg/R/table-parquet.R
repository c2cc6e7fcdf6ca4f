# Queries of Parquet files.

parquet_query <- function(paths, int96_unit) {
  name <- new_id("parquet")
  row_index <- new_id("arrowmetal_row")
  paths <- vapply(paths, string, "", name = "x", USE.NAMES = FALSE)
  opened <- native("parquet_source", name, path.expand(paths), row_index, int96_unit)
  source <- new_source(name, opened$pointer)
  schema <- source_schema(source)
  ids <- new_ids(names(schema))
  is_column <- names(schema) != row_index
  stored <- arrow_file_schema(opened$files[[1L]])
  classed <- classed_names(stored)
  stage <- new_stage()
  column <- function(field, id) {
    if (field$name %in% classed) {
      alone <- arrow::schema(stored[[field$name]])$WithMetadata(stored$metadata)
      classed_term(opened$files, alone, field$type, id, ids[!is_column])
    } else if (is_factor_type(stored[[field$name]]$type)) {
      factor_term(opened$files, stored[[field$name]], id, stage)
    } else {
      arrow_term(if (is_dictionary_type(field$type)) field$type$value_type else field$type, id)
    }
  }
  columns <- Map(column, schema$fields[is_column], ids[is_column])
  names(columns) <- names(schema)[is_column]
  query <- staged(new_query(renamed_source(source, ids), name, columns), stage)
  downcast(query, schema$fields[is_column])
}

# The paths for which `parquet_query()` gives this Dataset, or `NULL` if there are none.
dataset_paths <- function(dataset) {
  is_local_parquet <- inherits(dataset, "FileSystemDataset") && length(dataset$files) > 0L &&
    dataset$format$type == "parquet" && inherits(dataset$filesystem, "LocalFileSystem")
  if (!is_local_parquet) {
    return(NULL)
  }
  files <- dataset$files
  is_same <- function(paths) {
    default <- tryCatch(arrow::open_dataset(paths), error = function(error) NULL)
    identical(default$files, files) && default$schema$Equals(dataset$schema, check_metadata = TRUE)
  }
  # The deepest folder that holds all the files, and is no partition.
  folder <- dirname(files[[1L]])
  is_root <- function(at) all(startsWith(files, paste0(at, "/"))) && !grepl("=", basename(at))
  while (folder != dirname(folder) && !is_root(folder)) folder <- dirname(folder)
  Find(is_same, c(list(files), if (folder != dirname(folder)) folder))
}

# The columns that arrow can read. The device's reader accepts more, and more files.
arrow_file_schema <- function(path) {
  file <- arrow::ReadableFile$create(path)
  on.exit(file$close())
  unreadable <- function(error) arrow::schema()
  schema <- tryCatch(arrow::ParquetFileReader$create(file)$GetSchema(), error = unreadable)
  arrow::schema(Filter(Negate(is_foreign), schema$fields))$WithMetadata(schema$metadata)
}

# arrow's reading of the one column that `schema` has, from all the files.
host_column <- function(files, schema) {
  rlang::local_options(arrow.use_altrep = FALSE)
  if (length(files) > 1L && holds_class(schema$fields[[1L]]$type)) {
    # A scan would abort R: its threads call R to compare the classes of two files.
    return(vctrs::list_unchop(lapply(files, file_column, schema)))
  }
  dataset <- arrow::open_dataset(files, schema, format = "parquet")
  only_column(dplyr::collect(arrow::Scanner$create(dataset)$ToTable()))
}

# That column with the class that one file gives it, or `NA`s if the file lacks it.
file_column <- function(path, schema) {
  file <- arrow::ReadableFile$create(path)
  on.exit(file$close())
  reader <- arrow::ParquetFileReader$create(file)
  at <- match(names(schema), names(reader$GetSchema()))
  if (is.na(at)) {
    return(rep(NA, reader$num_rows))
  }
  stored <- reader$GetSchema()
  host_column(path, arrow::schema(stored[[at]])$WithMetadata(stored$metadata))
}

# The plan carries row numbers for such a column, and arrow reads it once a result has it.
classed_term <- function(files, schema, type, id, row_id) {
  ptype <- only_column(dplyr::collect(arrow::arrow_table(schema = schema)))
  has_names <- !is.null(schema$metadata[["r"]]$columns[[names(schema)]]$attributes$names)
  kind <- kind_of(ptype)
  # Some descriptions add nothing to the type, as those that older versions of arrow give each time.
  if (!has_names && !kind %in% c("other", "factor") && term_kind(arrow_term(type, id)) == kind) {
    return(utils::modifyList(arrow_term(type, id), list(ptype = ptype)))
  }
  values <- once(function() {
    report_fallback("Column `", names(schema), "` is read by arrow: it has a class or attributes")
    host_column(files, schema)
  })
  row <- form("add", cast_expr(column_expr(row_id), "f64"), 1)
  new_term(row, ptype, values = values)
}

is_factor_type <- function(type) {
  is_dictionary_type(type) && is_kind(arrow_term(type$value_type, ""), "character")
}

# The levels are those of all the files' dictionaries.
factor_term <- function(files, field, id, stage) {
  is_ordered <- field$type$ordered
  codes <- arrow::dictionary(arrow::int32(), arrow::utf8(), is_ordered)
  schema <- arrow::schema(arrow::field(field$name, codes))
  levels <- unique(unlist(lapply(files, function(file) levels(host_column(file, schema)))))
  ptype <- factor(character(), as.character(levels), exclude = NULL, ordered = is_ordered)
  new_term(joined_expr(stage, column_expr(id), levels(ptype), seq_along(levels(ptype))), ptype)
}
