from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from xdomain_dask.methods.aliases import find_misprints, find_titles, same_name
from xdomain_dask.methods.ngrams import Ngrams, PrefixTree

MR, JULIE, BRONWYN, BISHOP, MR_BISHOP, JULIE_BISHOP, BRONWYN_BISHOP = range(7)


@pytest.mark.parametrize(("rival", "full"), [(5, JULIE_BISHOP), (40, None)])
def test_a_given_name_joins_its_surname_only_without_a_rival(rival, full):
    pairs, found = same_name(
        {MR_BISHOP: [MR], JULIE_BISHOP: [JULIE], BRONWYN_BISHOP: [BRONWYN]},
        BISHOP,
        titles={MR},
        is_person=True,
        counts=np.array([900, 60, 50, 200, 30, 50, rival]),
        given_names=set(),
        similarity=lambda *_: 0.8,
    )
    assert (found, pairs) == (full, [(name, BISHOP) for name in (MR_BISHOP, full) if name])


def test_a_title_stands_before_both_forms_of_several_names():
    before = {10: {0, 7}, 1: {0, 7}, 11: {0}, 2: {0, 8}, 12: {0}, 3: {0, 8}}
    assert find_titles([(10, 1), (11, 2), (12, 3)], before.get) == {0}


def test_only_recurring_slips_inside_a_word_are_misprints():
    right = [
        "government",
        "eastern-bloc",
        "learning",
        "journal",
        "concerned",
        "employed",
        "slovakia",
    ]
    wrong = ["govemment", "easternbloc", "leaming", "joumal", "concemed", "employee", "slovenia"]
    counts, vectors = np.repeat([100, 5], 7), np.tile(np.eye(7), (2, 1))
    assert sorted(find_misprints(right + wrong, counts, vectors)) == [(7 + n, n) for n in range(5)]
    assert not list(find_misprints(right + wrong, counts, np.eye(14)))


@pytest.mark.parametrize("seed", range(5))
def test_recurring_ngrams_are_those_of_a_literal_count(seed):
    rng = np.random.default_rng(seed)
    words, breaks = rng.integers(-1, 4, 600).astype(np.int32), rng.random(600) < 0.1
    can_start, expected = np.array([False, True, True, True]), defaultdict(list)
    for start, length in product(range(600), range(1, 5)):
        ngram = tuple(words[start : start + length].tolist())
        is_run = len(ngram) == length and not breaks[start + 1 : start + length].any()
        if is_run and min(ngram) >= 0 and can_start[ngram[0]]:
            expected[ngram].append(start)
    expected = {ngram: places for ngram, places in expected.items() if len(places) >= 3}
    ngrams = Ngrams.of(words, breaks, can_start, min_count=3, longest=4)
    spelt = [tuple(row[:n]) for row, n in zip(ngrams.words.tolist(), ngrams.lengths, strict=True)]
    assert {ngram: ngrams.places(n).tolist() for n, ngram in enumerate(spelt)} == expected
    assert ngrams.tree.find(ngrams.words).tolist() == list(range(len(spelt)))

    # A tree of only some of them finds the same places in the text.
    chosen, found = ngrams.words[::3], defaultdict(list)
    tree = PrefixTree.of(chosen)
    for _, starts, nodes in tree.search(words, breaks, terms=4):
        for start, node in zip(starts.tolist(), nodes.tolist(), strict=True):
            found[node].append(start)
    assert [found[node] for node in tree.find(chosen)] == [expected[n] for n in spelt[::3]]
