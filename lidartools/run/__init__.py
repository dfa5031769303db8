"""Running an operation over a source: threads, Dask and progress."""
