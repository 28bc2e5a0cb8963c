"""A study's copy of its pretrained encoder, and its vectors of a domain's names and passages."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike, DTypeLike, NDArray

from xdomain_dask.methods.encoder import Encoder
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part

GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"


def write_encoder(part: Part, graph: bytes, tokenizer: bytes) -> None:
    part.put({GRAPH: graph, TOKENIZER: tokenizer})


@cached(LRUCache(2), key=lambda artifact: artifact.checksum, condition=threading.Condition())
def read_encoder(artifact: Artifact) -> Encoder:
    """Loading takes a second and hundreds of megabytes, so a process's threads share the result."""
    return Encoder(artifact.whole(GRAPH), artifact.whole(TOKENIZER), artifact.info["pooling"])


@dataclass(frozen=True)
class NameVectors:
    """The unit vector of each candidate's name, in segments of consecutive candidates."""

    artifact: Artifact

    @staticmethod
    def write_segment(part: Part, vectors: NDArray[np.float32]) -> None:
        part.array(part.name, vectors.astype(np.float16))

    def take(self, candidates: ArrayLike) -> NDArray[np.float32]:
        """(candidates, dimensions)."""
        numbers, rows = np.divmod(np.asarray(candidates, np.int64), len(self._segments[0]))
        vectors = np.empty((len(rows), self._segments[0].shape[1]), np.float32)
        for number in np.unique(numbers):
            vectors[numbers == number] = self._segments[number].take(rows[numbers == number])
        return vectors

    @cached_property
    def _segments(self) -> list[StoredArray]:
        return [self.artifact.array(f"segment-{n}") for n in range(self.artifact.info["segments"])]


@dataclass(frozen=True)
class PassageVectors:
    """The unit vectors of a domain's passages, in segments of consecutive articles."""

    artifact: Artifact

    @staticmethod
    def write_segment(part: Part, vectors: NDArray[np.float32], places: ArrayLike) -> None:
        part.array(f"{part.name}/vectors", vectors.astype(np.float16))
        part.array(f"{part.name}/places", np.array(places, np.int32))

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """(passages, dimensions)."""
        return self._read("vectors", np.float32)

    @cached_property
    def places(self) -> NDArray[np.int32]:
        """Each passage's article, and its start and stop in that text. Every article has one."""
        return self._read("places", np.int32)

    def _read(self, name: str, dtype: DTypeLike) -> NDArray[Any]:
        names = [f"segment-{n}/{name}" for n in range(self.artifact.info["segments"])]
        segments = self.artifact.objects.each(lambda path: self.artifact.array(path).read(), names)
        return np.concatenate(segments, dtype=dtype)
