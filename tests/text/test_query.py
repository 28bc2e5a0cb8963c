import contextlib
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.errors import XDomainError
from xdomain_dask.text.filters import Filters, Where, Years
from xdomain_dask.text.grammar import QuerySyntaxError, has_operators, literal, parse, spellings
from xdomain_dask.text.tokens import Tokenizer

TOKENIZER = Tokenizer()


@pytest.mark.parametrize(
    ("query", "phrases"),
    [
        ("boat people | asylum seeker*", ["boat people", "asylum seeker*"]),
        ("(a|b c) d", ["b c d", "a d"]),
        ('"NOT guilty?"', ["not guilty"]),
        ("ORANGE or NOTE", ["orange or note"]),
        ("anti-*|U.S.*|l'ét*", ["l' ét*", "anti-*", "u.s.*"]),
        ("C++|9/11|$100", ["$ 100", "c++", "9/11"]),
        ("/a|b/ {go} wom?n", ["/a|b/ {go} wom?n"]),
        ('(Obama) "\'s"', ["obama 's"]),
        ('צה"ל|tax|tax', ['צה"ל', "tax"]),
        ("caf\udcc3\udca9", ["café"]),
    ],
    ids=ascii,
)
def test_queries(query, phrases):
    assert spellings(query, TOKENIZER) == phrases


@pytest.mark.parametrize(
    ("query", "bracketed"),
    [
        ("a OR b AND c", "a OR (b AND c)"),
        ("a NOT b AND c", "(a NOT b) AND c"),
        ("a AND NOT b", "a NOT b"),
        ("a b NEAR/3 c|d AND e", "((a b) NEAR/3 (c|d)) AND e"),
    ],
)
def test_precedence(query, bracketed):
    assert parse(query, TOKENIZER) == parse(bracketed, TOKENIZER)


@pytest.mark.parametrize(
    ("query", "place", "reason"),
    [
        ("tax OR", 4, "a word must follow this OR"),
        ("NOT guilty", 0, "a word must come before this NOT"),
        ("a||b", 2, "a word must come before this |"),
        ("a ((b) c", 2, "this ( has no )"),
        ("a) b", 1, "this ) has no ("),
        ('say "no', 4, "not closed"),
        ("a /b c/", 2, "no closing /"),
        ("a /(b/", 2, "RE2 cannot use"),
        ("a b[z-a]", 2, "RE2 cannot use"),
        ("the NEAR EAST", 4, "needs a number"),
        ("a NEAR/0 b", 2, "needs a number"),
        ("a|* *", 2, "needs a word beside it"),
        ("tax(es)", 3, "group whole words"),
        ("[applause]", 0, "one of these letters"),
        ("a {b c}", 2, "one plain word"),
        ("a (b AND c)", 2, "cannot hold AND"),
        ("a | !!", 4, "no word here"),
        ("(a b|c d) " * 9, 0, "limit of 500 phrases"),
        ("(" * 900 + "a" + ")" * 900, 0, "the limit is 50"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_wrong_query_is_pointed_at(query, place, reason):
    with pytest.raises(QuerySyntaxError) as caught:
        parse(query, TOKENIZER)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.place, reason in error.reason) == (place, True)
    _, shown, caret, _ = str(error).splitlines()
    assert shown[caret.index("^")] == query[place]


def test_a_long_query_is_refused_in_a_short_message():
    with pytest.raises(XDomainError, match=r"^.{,250}$"):
        parse("a" * 10**6, TOKENIZER)


PIECES = [*"ab9 *?|-'\".()[]{}/\\\n\u00ad", " OR ", " NOT ", " NEAR/2 ", "AND"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_query_is_read_or_refused_and_any_text_can_be_made_plain(query):
    with contextlib.suppress(XDomainError):
        assert all(spellings(query, TOKENIZER))
    assert not has_operators(literal(query))


def test_years_are_merged_and_read_back():
    assert str(Years.of("1990 - 1992,1993 1970s")) == "1970-1979, 1990-1993"
    assert Years.of(range(1990, 1993)) == Years.of([1990, "1991-1992"]) == Years.of("1990-1992")


def test_where_has_one_wildcard_and_reads_back():
    where = Where.of({"Title": ["what? [a]*", "other"], "by.page": 3})
    assert where.accepts({"title": "WHAT?  [a] b", "by": {"page": [2, 3.0]}})
    assert not where.accepts({"title": "whats a b", "by": {"page": 3}})
    assert Where.of(where.as_texts()) == where


@pytest.mark.parametrize(
    "given",
    [
        {"years": "1991-1990"},
        {"years": 19.5},
        {"years": (1990, 1995)},
        {"where": "speaker"},
        {"where": 3},
    ],
)
def test_bad_filters_are_named(given):
    with pytest.raises(XDomainError, match=next(iter(given))):
        Filters.of(**given)
