"""The document that a question is about, given as an id, a text or a file, as a vector."""

from __future__ import annotations

import os
import textwrap
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from xdomain_dask import inputs
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.term_counts import count_terms
from xdomain_dask.errors import InputError, UnknownNameError, quoted
from xdomain_dask.methods.documents import article_vectors, with_titles
from xdomain_dask.store.kinds.documents import ArticleVectors

Document = str | os.PathLike[str]


def vector_of(domain: Domain, document: Document) -> csr_array:
    """A path is a file. A string is an id if the domain has it, and else a text."""
    if isinstance(document, os.PathLike):
        return vector_of_file(domain, document)
    if isinstance(document, int) or (isinstance(document, str) and _is_id(domain, document)):
        return vector_of_id(domain, str(document))
    return vector_of_text(domain, document)


def _is_id(domain: Domain, text: str) -> bool:
    """A mistyped id must not pass for a text, just because a piece of it is a word."""
    is_one_piece = text.isascii() and len(text.split()) == 1
    is_no_term = is_one_piece and (text.isdigit() or domain.find(text) is None)
    return is_no_term or domain.catalog.position_of(text) is not None


def vector_of_id(domain: Domain, article_id: str) -> csr_array:
    position = domain.catalog.position_of(article_id)
    if position is None:
        hint = f"Its ids look like {quoted(domain.catalog.headings['id'][0].as_py())}."
        for name in domain.contents.snapshot.domains:
            if Domain(domain.contents, name, None).catalog.position_of(article_id) is not None:
                hint = f"It belongs to {name}."
        raise UnknownNameError(
            f"No article of {domain.name} has the id {quoted(article_id)}. {hint}"
        )
    vector = ArticleVectors(domain.artifact("articles")).take(np.array([position]))
    if not vector.nnz:
        raise no_known_term(domain, f"The article {article_id}")
    return vector


def vector_of_text(domain: Domain, text: str, title: str | None = None) -> csr_array:
    check_text(text)
    settings = domain.contents.snapshot.settings["documents"]
    weights = ArticleVectors(domain.artifact("articles")).weights
    body, heading = count_terms(domain, [text]), count_terms(domain, [title])
    counts = with_titles(body, heading, most=settings["title_weight"])
    vector = article_vectors(counts, weights, terms=settings["terms"])
    if not vector.nnz:
        raise no_known_term(domain, "The text")
    return vector


def vector_of_file(domain: Domain, file: Document) -> csr_array:
    """Any format that a build reads, with the field names that this study's build was given."""
    built_with = domain.contents.snapshot.settings["input"]
    named = {key: built_with[key] for key in ("text_field", "title_field")}
    settings, path = inputs.InputSettings(**named), os.fspath(file)
    articles = list(islice(inputs.read_articles(path, settings, None), 2))
    if len(articles) != 1:
        amount = "several articles" if articles else "no text"
        raise InputError(f"{path} holds {amount}. Give a file with one article.")
    return vector_of_text(domain, articles[0].text, articles[0].title)


def check_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"A text must be a string, not {quoted(text)}.")
    if not text.strip():
        raise InputError("The text is empty. Give some words.")


def no_known_term(domain: Domain, what: str) -> InputError:
    return InputError(
        f"{what} has no term that {domain.name} knows. "
        "Check that it is in this domain's language, or give a longer text."
    )


def check_translatable(base: Domain, target: Domain, vector: csr_array, table: csr_array) -> None:
    if not table[vector.indices].nnz:
        terms = ", ".join(base.vocabulary.written[vector.indices[:5]])
        raise InputError(
            f"{target.name} has neither these terms ({terms}) nor a likely counterpart of any. "
            "Give a longer text."
        )


def heading_of(domain: Domain, document: Document) -> tuple[str, str]:
    """Two lines that say which document this is."""
    if isinstance(document, os.PathLike):
        return domain.name, os.path.basename(document)
    position = domain.catalog.position_of(str(document))
    if position is None:
        return domain.name, f"“{textwrap.shorten(str(document)[:200], 36, placeholder='…')}”"
    (row,) = domain.catalog.headings.take([position]).to_pylist()
    return " · ".join(filter(None, [domain.name, row["date"]])), row["title"] or row["id"]
