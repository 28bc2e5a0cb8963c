"""Counterparts of terms and documents across periods and places."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that a query loads neither Dask,
# gensim nor scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
