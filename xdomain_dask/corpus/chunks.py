"""Reading a domain's text a chunk at a time, here or as Dask tasks, in bounded memory."""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from xdomain_dask.errors import StoreError
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.positions import Positions

T = TypeVar("T")
# A chunk's working arrays then take some tens of megabytes.
CHUNK_WORDS = 1 << 19
# A shorter scan is over before a cluster's workers have opened the study.
DISTRIBUTED_WORDS = 5_000_000


@dataclass(frozen=True)
class Spans:
    """Whole articles or speakers' turns, in order: each one's first place, end and article."""

    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    articles: NDArray[np.integer]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: NDArray[np.bool_] | slice) -> Spans:
        return Spans(self.starts[chosen], self.stops[chosen], self.articles[chosen])

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.stops - self.starts

    def at(self, places: NDArray[np.integer]) -> NDArray[np.intp]:
        """The row of the span that holds each place, or -1."""
        rows = self.starts.searchsorted(places, side="right") - 1
        return np.where(places < self.stops[rows], rows, -1) if len(self) else rows


@dataclass
class Chunk:
    """Consecutive whole articles of one domain, and the ``spans`` in them that were selected.

    A chunk that ``is_scanned`` reads all of its text once. Any other is a whole domain, in which
    words are looked up in the index.

    Attributes
    ----------
    bounds
        Each article's first place, then the end of the last.
    days
        Each article's first day, as ``Fields.days`` has it.
    """

    index: Positions
    first_article: int
    bounds: NDArray[np.int64]
    spans: Spans
    days: NDArray[np.integer]
    is_scanned: bool = False

    @classmethod
    def of_domain(cls, index: Positions) -> Chunk:
        """For finding all uses in a domain, which needs no spans or dates."""
        nothing = np.empty(0, np.int64)
        return cls(index, 0, index.starts, Spans(nothing, nothing, nothing), nothing)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.first_article, self.bounds, self.spans, self.days, self.is_scanned
        return _chunk_on_worker, (self.index.artifact, *fields)

    @property
    def start(self) -> int:
        return int(self.bounds[0])

    @property
    def stop(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        return self.index.read(self.start, self.stop)

    def token_articles(self) -> NDArray[np.int32]:
        """For each of :attr:`codes`, its article, counted from the chunk's first."""
        return np.repeat(np.arange(len(self.bounds) - 1, dtype=np.int32), np.diff(self.bounds))

    def selected(self) -> NDArray[np.bool_]:
        """Which of :attr:`codes` lie in the spans."""
        edges = np.column_stack([self.spans.starts, self.spans.stops]).ravel()
        lengths = np.diff(edges, prepend=self.start, append=self.stop)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)

    def codes_at(self, places: NDArray[np.integer]) -> NDArray[np.int32]:
        return self.codes[places - self.start] if self.is_scanned else self.index.codes_at(places)

    def articles_at(self, places: NDArray[np.integer]) -> NDArray[np.intp]:
        return self.bounds.searchsorted(places, side="right") + (self.first_article - 1)

    def limits_of(self, articles: NDArray[np.integer]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The first place of each of these articles, and the place after its last."""
        rows = articles - self.first_article
        return self.bounds[rows], self.bounds[rows + 1]


def map_chunks(function: Callable[[Chunk], T], chunks: Sequence[Chunk]) -> Iterator[T]:
    """The function's result for each chunk, in order. A long scan uses the current Dask client."""
    scanned = sum(chunk.stop - chunk.start for chunk in chunks if chunk.is_scanned)
    client = current_client() if scanned >= DISTRIBUTED_WORDS else None
    done = 0
    if client is not None:
        try:
            for done, result in enumerate(_as_tasks(client, function, chunks), 1):  # noqa: B007
                yield result
        except StoreError:
            pass  # The workers may not see a local folder. If it is damaged, that shows below.
    for chunk in chunks[done:]:
        yield function(chunk)
        vars(chunk).pop("codes", None)


def current_client() -> Any:
    """The caller's Dask client, if it has workers. A task has none, as it could wait for itself."""
    # A program that has a client has imported Dask, and any other need not wait for that.
    distributed = sys.modules.get("distributed")
    with suppress(ValueError):
        if distributed and distributed.get_worker():
            return None
    try:
        client = distributed and distributed.Client.current()
    except ValueError:
        return None
    return client if client and not client.asynchronous and client.nthreads() else None


def _as_tasks(client: Any, function: Callable[[Chunk], T], chunks: Sequence[Chunk]) -> Iterator[T]:
    """Only a few tasks for each thread are under way, so that their results do not pile up."""
    futures = (client.submit(scan_chunk, function, chunk, pure=False) for chunk in chunks)
    pending = deque(islice(futures, 3 * sum(client.nthreads().values())))
    while pending:
        result = pending.popleft().result()
        pending.extend(islice(futures, 1))
        yield result


def scan_chunk(function: Callable[[Chunk], T], chunk: Chunk) -> T:
    """The task, under the name that Dask's dashboard shows."""
    return function(chunk)


@cached(LRUCache(2), lambda artifact: (artifact.objects.url, artifact.checksum), threading.Lock())
def _index_on_worker(artifact: Artifact) -> Positions:
    """A worker's next chunk is most often of the same domain, whose words it then has."""
    return Positions(artifact)


def _chunk_on_worker(artifact: Artifact, *fields: Any) -> Chunk:
    return Chunk(_index_on_worker(artifact), *fields)
