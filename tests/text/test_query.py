import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.errors import XDomainError
from xdomain_dask.text.query import Filters, Where, parse_query
from xdomain_dask.text.tokens import Tokenizer


def spelt(query):
    return [
        " ".join(w.form + "*" * w.is_prefix for w in phrase)
        for phrase in parse_query(query, Tokenizer())
    ]


@pytest.mark.parametrize(
    ("query", "phrases"),
    [
        ("boat people | asylum seeker*", ["boat people", "asylum seeker*"]),
        ('"immigra* policy"', ["immigra* policy"]),
        ("(immigra*)", ["immigra*"]),
        ("anti-*", ["anti-*"]),
        ("C++|9/11|U.S.|[a]", ["C", "9 11", "U.S.", "a"]),
        ("tax|tax", ["tax"]),
    ],
)
def test_queries(query, phrases):
    assert spelt(query) == phrases


@pytest.mark.parametrize(
    ("query", "message"),
    [
        *[(query, r"a \* must end") for query in ("*", "*ation", "im*ion", "a * b", "a**", "(*")],
        ("tax|", "alternatives has no word"),
        ("?!", "it has no word"),
        ("a" * 10**6, r"^.{,250}$"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_queries(query, message):
    with pytest.raises(XDomainError, match=message):
        spelt(query)


@settings(derandomize=True, deadline=None)
@given(st.text("ab9 *|-'\".(\n\u00ad", max_size=12))
def test_any_query_is_read_or_refused(query):
    with contextlib.suppress(XDomainError):
        assert all(spelt(query))


def test_where_has_one_wildcard_and_reads_back():
    where = Where.of({"Title": ["what? [a]*", "other"], "by.page": 3})
    assert where.accepts({"title": "WHAT?  [a] b", "by": {"page": [2, 3.0]}})
    assert not where.accepts({"title": "whats a b", "by": {"page": 3}})
    assert Where.of(where.as_texts()) == where


@pytest.mark.parametrize(
    "given", [{"years": "1991-1990"}, {"years": 19.5}, {"where": "speaker"}, {"where": 3}]
)
def test_bad_filters_are_named(given):
    with pytest.raises(XDomainError, match=next(iter(given))):
        Filters.of(**given)
