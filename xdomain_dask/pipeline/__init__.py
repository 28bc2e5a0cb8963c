"""Whole jobs: work out what is asked, get a Dask client, and run the stages in order."""
