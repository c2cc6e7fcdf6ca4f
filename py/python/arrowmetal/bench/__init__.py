"""`python -m arrowmetal.bench`: queries beside Polars, and kernels beside PyTorch."""
