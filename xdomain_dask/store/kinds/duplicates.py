"""The groups of near-duplicate articles, which may span a study's domains."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part

NO_GROUP = -1


def write_duplicates(part: Part, members: pa.Table) -> None:
    """``members`` has each grouped article's group, rank, domain, position and id, by group."""
    part.table("members", members)


@dataclass(frozen=True)
class Duplicates:
    """One domain's articles among the study's groups."""

    artifact: Artifact
    domain: str
    article_count: int

    @classmethod
    def of(cls, contents: Contents, domain: str) -> Duplicates:
        return cls(
            contents.get("duplicates"), domain, contents.snapshot.domains[domain]["articles"]
        )

    @cached_property
    def members(self) -> pa.Table:
        """The group, rank, domain, position and id of the whole study's grouped articles."""
        return self.artifact.table("members")

    @cached_property
    def groups(self) -> NDArray[np.int32]:
        """Each article's group, or :data:`NO_GROUP`."""
        return self._by_article("group", NO_GROUP)

    @cached_property
    def ranks(self) -> NDArray[np.int32]:
        """0 for an original, which is its group's earliest article; then 1, 2 and so on."""
        return self._by_article("rank", 0)

    @cached_property
    def is_copy(self) -> NDArray[np.bool_]:
        return self.ranks > 0

    @cached_property
    def original_ids(self) -> list[str]:
        """The id of each group's original."""
        return self.members["id"].filter(self.members["rank"].to_numpy() == 0).to_pylist()

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """How many articles each group has."""
        return np.bincount(self.members["group"].to_numpy())

    def _by_article(self, column: str, default: int) -> NDArray[np.int32]:
        in_domain = self.members["domain"].to_numpy() == self.domain
        members = self.members.filter(in_domain)
        values = np.full(self.article_count, default, np.int32)
        values[members["position"].to_numpy()] = members[column].to_numpy()
        return values
