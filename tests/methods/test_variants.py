import numpy as np
import pytest

from xdomain_dask.methods.aliases import find_misprints, find_titles, same_name
from xdomain_dask.methods.name_completion import complete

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
        likeness=lambda *_: 0.8,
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


@pytest.mark.parametrize(("count", "whole"), [(50, [(3, 1)]), (5000, [])])
def test_a_word_with_many_uses_of_its_own_is_no_fragment(count, whole):
    before = np.array([[4 * 3 + 1]] * 40 + [[4 * n] for n in range(10, 20)])
    after, frequencies = np.full((50, 1), -1), np.zeros(20)
    found = complete(before, after, room=3, is_name=True, count=count, frequencies=frequencies)
    assert found == (whole, [])
