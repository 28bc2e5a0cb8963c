from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from xdomain_dask.errors import InputError
from xdomain_dask.methods import precision_recall as pr


@settings(derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=2, max_size=40).filter(any))
def test_measures_match_their_definitions(hits):
    total = sum(hits)
    points = [(Fraction(sum(hits[:n]), total), sum(hits[:n]) / n) for n in range(1, len(hits) + 1)]
    curve = [max(p for recall, p in points if recall >= Fraction(t, 10)) for t in range(11)]
    assert pr.eleven_point_curve([hits])[0] == pytest.approx(curve)
    assert pr.r_precision([hits])[0] == pytest.approx(sum(hits[:total]) / total)
    expected = average_precision_score(hits, -np.arange(len(hits)))
    assert pr.average_precision([hits])[0] == pytest.approx(expected)


def test_a_vector_does_not_retrieve_itself_and_a_lone_one_does_not_ask():
    hits = pr.cluster_hits([[0.0], [3.0], [1.0]], ["a", "a", "b"])
    assert hits.tolist() == [[False, True], [False, True]]


def test_rankings_that_cannot_be_scored_are_refused():
    with pytest.raises(InputError, match="relevant item"):
        pr.average_precision([[True, False], [False, False]])
    with pytest.raises(InputError, match="NaN"):
        pr.ranked_hits([[np.nan]], [[True]])
