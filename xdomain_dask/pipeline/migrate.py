from xdomain_dask.pipeline.prune import prune as prune
