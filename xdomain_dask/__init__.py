"""Counterparts of terms and documents across periods and places."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xdomain_dask.errors import XDomainError, XDomainWarning
from xdomain_dask.version import __version__

if TYPE_CHECKING:
    from xdomain_dask.estimator import ClusterMetric
    from xdomain_dask.pipeline.build import build
    from xdomain_dask.pipeline.compare import compare, score_matrix
    from xdomain_dask.sample import demo_articles
    from xdomain_dask.study.bridge import Bridge
    from xdomain_dask.study.plots.scores import plot_precision_recall
    from xdomain_dask.study.study import Study, open
    from xdomain_dask.vectorizer import TextVectorizer

# Imported on first use, so that a query loads neither Dask, gensim nor scikit-learn.
_HOMES = {
    "Bridge": "study.bridge",
    "ClusterMetric": "estimator",
    "Study": "study.study",
    "TextVectorizer": "vectorizer",
    "build": "pipeline.build",
    "compare": "pipeline.compare",
    "demo_articles": "sample",
    "open": "study.study",
    "plot_precision_recall": "study.plots.scores",
    "score_matrix": "pipeline.compare",
}

__all__ = [
    "Bridge",
    "ClusterMetric",
    "Study",
    "TextVectorizer",
    "XDomainError",
    "XDomainWarning",
    "__version__",
    "build",
    "compare",
    "demo_articles",
    "open",
    "plot_precision_recall",
    "score_matrix",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
