"""Read-only questions to a study. Nothing here needs Dask, gensim or a cluster."""
