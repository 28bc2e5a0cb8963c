"""Every count equals a literal loop over the raw text, in random corpora, queries and parts."""

import contextlib
import math
from collections import Counter, defaultdict
from unittest import mock

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import xdomain_dask as xd
from tests.study import literal
from tests.study.literal import DATES, UNITS, queries, spell, subcorpora
from xdomain_dask.corpus import chunks, ngrams, selection
from xdomain_dask.errors import UnknownNameError, collect_warnings


def examples(count):
    # Shrinking a failure would take minutes.
    return settings(derandomize=True, deadline=None, max_examples=count, phases=[Phase.generate])


class Corpus(tuple):
    """The records and their study, which a failing example need not print."""

    def _repr_pretty_(self, printer, _):
        printer.text("corpus")


@pytest.fixture(scope="module", params=[(0, 45), (1, 24)], ids=str)
def corpus(request, build, tmp_path_factory):
    records = literal.make_records(*request.param)
    store = tmp_path_factory.mktemp("counts") / "study"
    return Corpus([records, build(records, store, {"corpus": {"language": "en"}}, until="words")])


@contextlib.contextmanager
def asking(scan=True):
    """With ``scan``, a small study is read as a large one is: in many chunks and pieces."""
    with contextlib.ExitStack() as stack:
        if scan:
            stack.enter_context(mock.patch.object(chunks, "CHUNK_WORDS", 400))
            stack.enter_context(mock.patch.object(ngrams, "KEYS_AT_ONCE", 500))
            stack.enter_context(mock.patch.object(selection, "MOST_ENTRIES", 0))
        yield stack.enter_context(collect_warnings())


def both(corpus, definition):
    """The subcorpus, and its articles by the literal loop. If it is empty, the whole study."""
    records, study = corpus
    arguments = definition | {"containing": (q := definition.get("containing")) and spell(q)}
    if not (articles := literal.select(records, **definition)):
        with pytest.raises(UnknownNameError, match="leaves none"):
            study.select(**arguments)
        return both(corpus, {})
    part = study.select(**arguments)
    assert part.headings()["id"].tolist() == [article.record["id"] for article in articles]
    assert (part.articles, part.words) == (len(articles), size_of(articles))
    return part, articles


def size_of(articles):
    return sum(len(article.places) for article in articles)


def g2_of(count, total, other, other_total):
    table = [[count, total - count], [other, other_total - other]]
    statistic = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    return math.copysign(statistic, count / total - other / other_total)


def group_of(article, place, per):
    if per in UNITS:
        return DATES[article.record["date"]][UNITS.index(per)]
    value = article.record["speaker"] if per == "speaker" else article.tokens[place].speaker
    return value and " ".join(value.lower().split())


@examples(60)
@given(queries, subcorpora, st.sampled_from([*UNITS, "speaker", "turn_speaker"]), st.data())
def test_frequency(corpus, query, definition, per, data):
    match_case, scan = data.draw(st.booleans()), data.draw(st.booleans())
    near = data.draw(st.none() | queries)
    with asking(scan):
        part, articles = both(corpus, definition)
        filters = {"match_case": match_case, "near": near and spell(near)}
        table = corpus[1].frequency(spell(query), per, part, **filters)
    words, ids = Counter(), defaultdict(list)
    for article in articles:
        words.update(group_of(article, place, per) for place in article.places)
        uses = article.uses(query, match_case)
        for first, _ in (
            literal.near(uses, literal.find(near, article.tokens), 15) if near else uses
        ):
            ids[group_of(article, first, per)].append(article.record["id"])
    groups = [
        None if pd.isna(g) else " ".join(g.lower().split()) if per != "year" else g
        for g in table["group"]
    ]
    assert dict(zip(groups, table[["uses", "articles", "words"]].values.tolist(), strict=True)) == {
        group: [len(ids[group]), len(set(ids[group])), words[group]] for group in words
    }
    assert table["per_million"].tolist() == pytest.approx(1e6 * table["uses"] / table["words"])
    assert table.eval("per_million_low <= per_million < per_million_high").all()


@examples(40)
@given(
    queries,
    subcorpora,
    st.sampled_from(["date", "left", "right"]),
    st.integers(0, 5),
    st.booleans(),
)
def test_concordance(corpus, query, definition, sort, offset, scan):
    with asking(scan):
        part, articles = both(corpus, definition)
        options = {"fields": ["turn_speaker", "speaker"], "offset": offset, "offsets": True}
        table = corpus[1].concordance(spell(query), part, 7, sort, **options)

    def order(use):
        article, first, last = use
        sides = {
            "date": [],
            "left": article.tokens[:first][::-1],
            "right": article.tokens[last + 1 :],
        }
        words = [*(token.word for token in sides[sort][:3]), "", "", ""][:3]
        date = article.record["date"]
        return [*map(literal.dictionary_key, words)], literal.FIRST_DAYS.get(date, date)

    uses = sorted(
        ((article, *use) for article in articles for use in article.uses(query)), key=order
    )
    assert table.attrs["total"] == len(uses)
    assert table.attrs["articles"] == len({article.record["id"] for article, *_ in uses})
    shown = table[["id", "start", "stop", "turn_speaker", "speaker"]].astype(object)
    assert shown.where(shown.notna(), None).values.tolist() == [
        [
            a.record["id"],
            a.tokens[i].start,
            a.tokens[j].stop,
            a.tokens[i].speaker,
            a.record["speaker"],
        ]
        for a, i, j in uses[offset : offset + 7]
    ]


@examples(30)
@given(queries, subcorpora, st.sampled_from([(5, 5), (0, 1), (3, 0), (2, 30)]), st.data())
def test_collocates(corpus, query, definition, window, data):
    measure, scan = (
        data.draw(st.sampled_from(["logdice", "pmi", "g2", "t"])),
        data.draw(st.booleans()),
    )
    with asking(scan):
        part, articles = both(corpus, definition)
        if not (query_uses := sum(len(article.uses(query)) for article in articles)):
            with pytest.raises(UnknownNameError, match="leaves none|does not occur"):
                corpus[1].collocates(spell(query), part)
            return
        options = {"k": 999, "window": window, "measure": measure, "min_uses": 1}
        table = corpus[1].collocates(spell(query), part, **options)
    ids, totals = defaultdict(list), Counter()
    for article in articles:
        tokens, uses, by_turn = article.tokens, article.uses(query), "turn" in str(part)
        totals.update(tokens[place].word for place in article.places)
        for place in article.places - {p for first, last in uses for p in range(first, last + 1)}:
            if any(
                first - window[0] <= place <= last + window[1]
                and (not by_turn or tokens[place].turn == tokens[first].turn)
                for first, last in uses
            ):
                ids[tokens[place].word].append(article.record["id"])
    near, words = sum(map(len, ids.values())), size_of(articles)
    assert table.attrs["total"] == len(table) == len(ids)
    assert table["score"].is_monotonic_decreasing
    for row in table.itertuples():
        having, total = ids[row.word.casefold()], totals[row.word.casefold()]
        assert (row.uses, row.articles, row.word_uses) == (len(having), len(set(having)), total)
        expected = total * near / words
        formulas = {
            "logdice": lambda o=row.uses, f=total: 14 + math.log2(2 * o / (query_uses + f)),
            "pmi": lambda o=row.uses, e=expected: math.log2(o / e),
            "g2": lambda o=row.uses, f=total: g2_of(o, near, f - o, words - near),
            "t": lambda o=row.uses, e=expected: (o - e) / math.sqrt(o),
        }
        assert row.score == pytest.approx(formulas[measure](), abs=1e-6)


def count_terms(articles, n):
    """For each term, its uses in each article that has it, by the article's number."""
    counts = defaultdict(Counter)
    for number, article in enumerate(articles):
        for term in article.ngrams(n):
            counts[term][number] += 1
    return counts


@examples(20)
@given(subcorpora, st.integers(1, 4), st.sampled_from([3, 9999]))
def test_wordlist(corpus, definition, n, k):
    with asking():
        part, articles = both(corpus, definition)
        table = corpus[1].wordlist(part, k, n)
    counts, words = count_terms(articles, n), size_of(articles)
    ranked = sorted(counts, key=lambda t: (-counts[t].total(), literal.dictionary_key(t)))
    assert (table["term"].tolist(), table.attrs["total"]) == (ranked[:k], len(counts))
    for row in table.itertuples():
        uses = counts[row.term]
        shares = ((uses[i] / uses.total(), len(a.places) / words) for i, a in enumerate(articles))
        assert (row.uses, row.articles) == (uses.total(), len(uses))
        assert row.dispersion == pytest.approx(1 - sum(abs(a - b) for a, b in shares) / 2)


@examples(15)
@given(subcorpora, st.none() | subcorpora, st.integers(1, 3))
def test_keywords(corpus, definition, other_definition, n):
    with asking():
        part, articles = both(corpus, definition)
        other, others = both(corpus, other_definition or {})
        if other_definition is None:
            taken = {article.record["id"]: article.places for article in articles}
            others = [
                a._replace(places=a.places - taken.get(a.record["id"], set())) for a in others
            ]
            if not size_of(others):
                return
        table = corpus[1].keywords(part, None if other_definition is None else other, 9999, n)
    counts, other_counts = count_terms(articles, n), count_terms(others, n)
    words, other_words, expected = size_of(articles), size_of(others), {}
    for term, by_article in counts.items():
        uses, other_uses, peak = (
            by_article.total(),
            other_counts[term].total(),
            max(by_article.values()),
        )
        is_common = 2 * len(by_article) > len(articles) and uses > peak
        is_spread = len(articles) < 3 or 2 * peak <= uses - other_uses * (words / other_words)
        is_spread |= is_common and g2_of(uses - peak, words, other_uses, other_words) >= 3.84
        if is_spread and (g2 := g2_of(uses, words, other_uses, other_words)) >= 3.84:
            ratio = math.log2(uses / words / ((other_uses or 0.5) / other_words))
            sizes = len(by_article), len(other_counts[term])
            expected[term] = pytest.approx([ratio, g2, uses, other_uses, *sizes])
    assert {term: row for term, *row in table.values.tolist()} == expected
    assert table["g2"].is_monotonic_decreasing
    assert table.attrs["total"] == len(expected)


def test_a_long_scan_runs_as_dask_tasks_and_answers_alike(corpus, client, monkeypatch):
    study = xd.open(corpus[1].url)
    part = study.select(where="turn_speaker!=JOURNALIST")
    questions = [
        lambda: study.wordlist(n=2),
        lambda: study.keywords(part),
        lambda: study.frequency("{go} OR bo* people", "year"),
        lambda: study.collocates("the", part),
        lambda: study.concordance("the|of", sort="left"),
    ]
    monkeypatch.setattr(chunks, "DISTRIBUTED_WORDS", 1)
    for ask in questions:
        with asking(), mock.patch.object(client, "submit", wraps=client.submit) as submit:
            alone = ask()
            assert not submit.called
            with client.as_current(), mock.patch.object(chunks.Chunk, "codes", None):
                pd.testing.assert_frame_equal(ask(), alone)
            assert submit.call_count > 1
