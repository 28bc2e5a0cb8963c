"""The papers: arrays in, arrays out. Nothing here knows Dask, Zarr or the store."""
