"""Dask wiring: read the store, call a method, write the store. Stages meet only there."""
