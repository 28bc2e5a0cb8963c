"""Running tasks on Dask: the cluster, resumable jobs and progress."""
