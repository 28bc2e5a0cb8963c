"""One domain of an open study: its terms, vectors and articles, each read on first use."""

from __future__ import annotations

import difflib
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.errors import InputError, NotBuiltError, SettingsError, UnknownNameError
from xdomain_dask.methods.maps import prepare, unit_rows
from xdomain_dask.methods.tree import Tree
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.corpus import Catalog
from xdomain_dask.store.index import Index
from xdomain_dask.store.root import Contents
from xdomain_dask.store.spaces import read_tree
from xdomain_dask.store.vocabulary import Vocabulary
from xdomain_dask.text.tokens import BREAK, Tokenizer, word_of


class Domain:
    """``tokenizer`` is None when the study was built with a user's, and that was not passed."""

    def __init__(self, contents: Contents, name: str, tokenizer: Tokenizer | None) -> None:
        self.contents = contents
        self.name = name
        self._tokenizer = tokenizer

    @property
    def has_text(self) -> bool:
        return self.contents.has("catalog", self.name)

    @property
    def tokenizer(self) -> Tokenizer:
        if self._tokenizer is None:
            name = self.contents.edition.settings["corpus"]["tokenizer"]
            raise SettingsError(
                f"This study was built with the tokenizer {name}, and reading text needs it. "
                "Pass it again: xd.open(..., tokenizer=...), or --tokenizer MODULE:FUNCTION."
            )
        return self._tokenizer

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.artifact("terms"))

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.artifact("catalog"))

    @cached_property
    def index(self) -> Index:
        return Index(self.artifact("index"))

    @cached_property
    def space(self) -> NDArray[np.float32]:
        """The vectors that maps lead into, of unit length: (terms, dimensions)."""
        vectors = self.artifact("embeddings").array("vectors").read()
        prepared = self.contents.edition.settings["mappings"]["prepare"]
        return prepare(vectors) if prepared else unit_rows(vectors)

    @cached_property
    def tree(self) -> Tree:
        return read_tree(self.artifact("hierarchy"))

    def artifact(self, kind: str) -> Artifact:
        """This domain's output of one stage, or an error that says why there is none."""
        if self.contents.has(kind, self.name):
            return self.contents.get(kind, self.name)
        if not self.has_text:
            raise NotBuiltError(
                f"{self.name} was imported with --vectors, so it has no articles, counts or "
                "passages, which this question needs. Build the study from the articles."
            )
        raise NotBuiltError(
            f"{self.name} has no {kind}, because no bridge uses it. "
            "Add a --pair with it to the build command."
        )

    def words(self, text: str) -> list[str]:
        """The text's words as the corpus would have them, with :data:`BREAK` for punctuation."""
        return [word_of(form, self._count) for form in self.tokenizer.forms(text)]

    def find(self, term: str) -> int | None:
        """The id of a term as a user typed it."""
        ids = self.vocabulary.ids
        if term in ids:
            return ids[term]
        if self.has_text and self._tokenizer:
            spelling = " ".join(word for word in self.words(term) if word != BREAK)
            if spelling in ids:
                return ids[spelling]
        return self.vocabulary.find(term)

    def id_of(self, term: str) -> int:
        """:meth:`find`, or an error that offers near spellings."""
        if not isinstance(term, str) or not term.strip():
            raise InputError(f"A term must be some text, not {term!r}.")
        found = self.find(term)
        if found is None:
            raise UnknownNameError(
                f"{term!r} is not a term of {self.name}{self._why_unknown(term)}. "
                + (
                    f"Did you mean {', '.join(near)}?"
                    if (near := self._near_spellings(term))
                    else "Check the spelling, and that this is the domain that uses it."
                )
            )
        return found

    def describe(self, terms: NDArray[np.integer] | list[int]) -> dict[str, Any]:
        """The columns ``term``, as usually written, and ``count`` if the domain has text."""
        columns = {"term": self.vocabulary.written[terms]}
        return columns | ({"count": self.vocabulary.counts[terms]} if self.has_text else {})

    def _count(self, word: str) -> int:
        found = self.vocabulary.ids.get(word)
        return 0 if found is None else int(self.vocabulary.counts[found])

    def _why_unknown(self, term: str) -> str:
        if not self.has_text:
            return ""
        if len(term.split()) > 1:
            return ": these words are too rarely or too loosely together to be a phrase"
        import pyarrow.compute as pc

        words = self.artifact("words").table("words", ["word", "count"])
        row = pc.index(words["word"], term.strip().casefold()).as_py()
        if row < 0:
            return ""
        count = words["count"][row].as_py()
        return (
            f": it occurs {count} time{'s' * (count != 1)}, too few for a vector (terms.min_count)"
        )

    def _near_spellings(self, term: str, most: int = 5) -> list[str]:
        wanted, ids = term.strip().casefold(), self.vocabulary.ids
        like_length = (known for known in ids if abs(len(known) - len(wanted)) <= 3)
        near = difflib.get_close_matches(wanted, like_length, n=4 * most, cutoff=0.75)
        # Among equally near spellings, scanning errors are the rare ones.
        near.sort(
            key=lambda n: (-round(difflib.SequenceMatcher(None, wanted, n).ratio(), 1), ids[n])
        )
        own_words = [word for word in reversed(wanted.split()) if word in ids]
        return [self.vocabulary.written[ids[known]] for known in [*own_words, *near][:most]]
