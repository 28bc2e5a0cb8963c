"""What a study has learnt from its text, for a rebuild that must keep it and train nothing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import checksum, to_json
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.kinds.joint import side_vectors
from xdomain_dask.store.kinds.phrases import read_phrases
from xdomain_dask.store.kinds.terms import Vocabulary
from xdomain_dask.store.root import Contents

# These run on the workers, so that no array passes through the client.
ReadTerms = Callable[[], Sequence[str]]
ReadVectors = Callable[[], NDArray[np.float32]]


class PhraseList(NamedTuple):
    """``digest`` is the checksum that the list had when it was learnt."""

    phrases: list[str]
    digest: str

    @classmethod
    def of(cls, artifact: Artifact) -> PhraseList:
        return cls(read_phrases(artifact), artifact.info["digest"])


@dataclass(frozen=True)
class Trained:
    """A snapshot's phrase list, and the terms and vectors of each domain that has vectors.

    Attributes
    ----------
    vectors
        By kind and name of artifact: the rows of each domain that the space was trained on.
    folders
        The folders of the snapshot's artifacts.
    """

    phrases: PhraseList | None
    terms: Mapping[str, ReadTerms]
    vectors: Mapping[tuple[str, str], list[ReadVectors]]
    folders: Collection[str]

    @classmethod
    def of(cls, study: Contents) -> Trained:
        domains, pairs = (study.snapshot.artifacts.get(k, ()) for k in ("embeddings", "joint"))
        vectors: dict[tuple[str, str], list[ReadVectors]] = {
            ("embeddings", name): [partial(_read_vectors, study.get("embeddings", name))]
            for name in domains
        }
        for name in pairs:
            vectors["joint", name] = [
                partial(_read_side, study.get("joint", name), n) for n in (0, 1)
            ]
        return cls(
            PhraseList.of(study.get("phrases")) if study.has("phrases") else None,
            {name: partial(_read_terms, study.get("terms", name)) for name in domains},
            vectors,
            study.snapshot.folders,
        )

    @property
    def origin(self) -> str:
        """A checksum of the snapshot, for plans."""
        return checksum(to_json(sorted(self.folders)))

    def must_keep(self, domain: str, terms_folder: str) -> bool:
        """Whether a domain has vectors, and a plain build would give it another vocabulary."""
        return domain in self.terms and terms_folder not in self.folders


def _read_terms(terms: Artifact) -> list[str]:
    return Vocabulary(terms).terms.tolist()


def _read_vectors(embeddings: Artifact) -> NDArray[np.float32]:
    return trained_vectors(embeddings).read()


def _read_side(joint: Artifact, side: int) -> NDArray[np.float32]:
    return side_vectors(joint, side).read()
