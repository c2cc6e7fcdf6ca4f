"""`python -m arrowmetal.demo`: filter, group and sort a Parquet file on the GPU."""
