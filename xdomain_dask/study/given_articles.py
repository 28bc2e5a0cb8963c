"""The article that a question is about, given as an id, a text or a file, as a vector."""

from __future__ import annotations

import os
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from xdomain_dask.errors import InputError, UnknownNameError
from xdomain_dask.methods.documents import article_vectors, with_titles
from xdomain_dask.store.documents import ArticleVectors
from xdomain_dask.study.domain import Domain
from xdomain_dask.study.term_counts import count_terms
from xdomain_dask.text import readers
from xdomain_dask.urls import redact

Given = str | os.PathLike[str]


def of_any(domain: Domain, given: Given) -> csr_array:
    """A path is a file. A string is an id if the domain has it, and else a text."""
    if isinstance(given, os.PathLike):
        return of_file(domain, given)
    # A mistyped id must not pass for a text, just because a piece of it is a word.
    if isinstance(given, int) or (
        isinstance(given, str)
        and (domain.catalog.position_of(given) is not None or _is_like_an_id(domain, given))
    ):
        return of_id(domain, str(given))
    return of_text(domain, given)


def _is_like_an_id(domain: Domain, given: str) -> bool:
    one_piece = given.isascii() and len(given.split()) == 1
    return one_piece and (given.isdigit() or domain.find(given) is None)


def of_id(domain: Domain, article_id: str) -> csr_array:
    position = domain.catalog.position_of(article_id)
    if position is None:
        hint = _where_else(domain, article_id)
        raise UnknownNameError(f"No article of {domain.name} has the id {article_id!r}. {hint}")
    vector = ArticleVectors(domain.artifact("documents")).take(np.array([position]))
    return _checked(vector, domain, f"The article {article_id}")


def _where_else(domain: Domain, article_id: str) -> str:
    for name in domain.contents.edition.domains:
        if Domain(domain.contents, name, None).catalog.position_of(article_id) is not None:
            return f"It belongs to {name}."
    return f"Its ids look like {domain.catalog.headings['id'][0].as_py()!r}."


def of_text(domain: Domain, text: str, title: str | None = None) -> csr_array:
    check_text(text)
    settings = domain.contents.edition.settings["documents"]
    weights = ArticleVectors(domain.artifact("documents")).weights
    body, heading = count_terms(domain, [text]), count_terms(domain, [title])
    counts = with_titles(body, heading, most=settings["title_weight"])
    return _checked(article_vectors(counts, weights, terms=settings["terms"]), domain, "The text")


def of_file(domain: Domain, file: Given) -> csr_array:
    """Any format that a build reads, with the field names that this study's build was given."""
    built_with = domain.contents.edition.settings["input"]
    named = {key: built_with[key] for key in ("text_field", "title_field")}
    settings, path = readers.InputSettings(**named), os.fspath(file)
    files = readers.find_files([path]).files
    units = readers.plan_units(files, settings, block_bytes=1 << 26, max_stripes=1)
    batches = (b for u in units for b in readers.read_unit(u, settings, by=None, need_date=False))
    articles = list(islice((article for batch in batches for article in batch.articles), 2))
    if len(articles) != 1:
        amount = "several articles" if articles else "no text"
        raise InputError(f"{redact(path)} holds {amount}. Give a file with one article.")
    return of_text(domain, articles[0].text, articles[0].title)


def check_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"A text must be a string, not {text!r}.")
    if not text.strip():
        raise InputError("The text is empty. Give some words.")


def no_known_term(domain: Domain, what: str) -> InputError:
    return InputError(
        f"{what} has no term that {domain.name} knows. "
        "Check that it is in this domain's language, or give a longer text."
    )


def _checked(vector: csr_array, domain: Domain, what: str) -> csr_array:
    if not vector.nnz:
        raise no_known_term(domain, what)
    return vector
