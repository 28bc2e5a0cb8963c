from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from xdomain_dask.errors import InputError
from xdomain_dask.methods import documents, matching
from xdomain_dask.methods.graphs import map_jointly
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.matching import Articles, all_scores, best_matches
from xdomain_dask.methods.translation import Counterparts, TranslationModel
from xdomain_dask.methods.transport import align

quick = settings(derandomize=True, deadline=None, max_examples=25)


def zipfian_counts(rng, articles, terms=300):
    return sparse.csr_array(rng.poisson(4 / np.arange(1, terms + 1), (articles, terms)))


@quick
@given(st.integers(0, 99), st.integers(1, 30))
def test_article_vectors_keep_the_strongest_terms(seed, kept):
    rng = np.random.default_rng(seed)
    counts, weights = zipfian_counts(rng, 8), rng.integers(1, 4, 300)
    expected = counts.toarray() ** 0.75 * weights
    for row in expected:
        row[np.argsort(row, kind="stable")[:-kept]] = 0
    vectors = documents.article_vectors(counts, weights, terms=kept)
    np.testing.assert_allclose(vectors.toarray(), unit_rows(expected), atol=2**-12)


def test_only_a_long_article_loses_its_weak_tail():
    weights = np.r_[np.full(40, 10.0), np.ones(60)]
    counts = sparse.csr_array(np.array([np.ones(100), np.arange(100) // 10 == 4]) + np.eye(2, 100))
    vectors = documents.article_vectors(counts, weights, terms=128)
    assert np.diff(vectors.indptr).tolist() == [39, 11]


def test_a_title_weighs_more_beside_a_longer_body():
    bodies = sparse.csr_array([[2, 0], [40, 0], [900, 0], [0, 0]])
    titles = sparse.csr_array([[0, 1]] * 4)
    assert documents.with_titles(bodies, titles, most=10).toarray()[:, 1].tolist() == [1, 4, 10, 1]
    assert not documents.with_titles(bodies, titles, most=0).toarray()[:, 1].any()


def test_an_article_near_everything_is_discounted():
    # Every base article has the first term, and one of its own.
    sample = np.c_[np.full(50, 0.6), 0.8 * np.eye(50)].astype(np.float32)
    hub, specific = np.eye(51, dtype=np.float32)[[0, 8]] * np.float32([[1], [0.5]])
    targets = np.array([hub, specific])
    discounts = documents.hub_discounts(sparse.csr_array(targets), sparse.csr_array(sample))
    assert (targets @ sample[7]).argmax() == 0
    assert (targets @ sample[7] * discounts).argmax() == 1


@quick
@given(st.integers(0, 99), st.integers(1, 40), st.integers(1, 90), st.sampled_from([0, 5]))
def test_scores_are_exact_whatever_the_tiles(seed, tile_queries, tile_targets, width):
    rng = np.random.default_rng(seed)

    def side(count, step):
        terms = documents.unit_rows(zipfian_counts(rng, count).astype(float)) * 0.7
        dense = unit_rows(rng.normal(size=(count, 5)))[:, :width] * 0.7
        return Articles(documents.rounded(terms, step), documents.rounded(dense, step))

    queries, targets = side(33, documents.QUERY_STEP), side(70, documents.ARTICLE_STEP)
    left, right = (np.c_[a.terms.toarray(), a.dense].astype(float) for a in (queries, targets))
    exact = left @ right.T
    discounts = rng.choice(np.float32([0, 0.3, 1]), 70)
    discounted = exact.astype(np.float32) * discounts
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "_TILE_QUERIES", tile_queries)
        patch.setattr(matching, "_TILE_TARGETS", tile_targets)
        np.testing.assert_array_equal(all_scores(queries, targets), exact)
        indices, scores = best_matches(queries, targets, 60, discounts=discounts)
    np.testing.assert_array_equal(indices, np.argsort(-discounted, kind="stable")[:, :60])
    np.testing.assert_array_equal(scores, -np.sort(-discounted)[:, :60])


def test_translation_keeps_roles_where_word_by_word_does_not():
    base = {"tax": 500, "levy": 300, "telstra": 200, "swan": 400, "bush": 200}
    target = {"tax": 500, "levy": 300, "telecom": 200, "swan": 9, "keating": 400, "bush": 200}
    target |= {"reagan": 200}
    nearest = {
        "tax": {"tax": 0.9, "levy": 0.8},
        "levy": {"tax": 0.8, "levy": 0.78},  # Noise puts a near synonym first.
        "telstra": {"tax": 0.62, "telecom": 0.6},  # The nearest term has a role of its own.
        "swan": {"keating": 0.8, "reagan": 0.4},  # The spelling stayed, as a rare river.
        "bush": {"reagan": 0.9, "keating": 0.5},  # It stayed as frequent, as the countryside.
    }
    names = list(target)
    candidates = np.array([[names.index(term) for term in row] for row in nearest.values()])
    scores = np.array([list(row.values()) for row in nearest.values()])
    best = np.array([max(row.get(term, 0) for row in nearest.values()) for term in names])
    same = np.array([names.index(term) if term in target else -1 for term in base])
    counts = (np.array(list(side.values())) for side in (base, target))
    model = TranslationModel(same, np.array([0, 0.1, 1, 0.9, 0.9]), *counts)
    ranked = map(Counterparts, candidates, scores, best[candidates], np.ones((5, 2)))
    table = model.table(dict(enumerate(ranked)))
    planted = ["tax", "levy", "telecom", "keating", "reagan"]
    assert [names[term] for term in table.argmax(axis=1)] == planted
    assert [next(iter(row)) for row in nearest.values()] != planted


def test_doubtful_and_unranked_terms_are_not_translated():
    counts = np.full(4, 50)
    model = TranslationModel(np.array([-1, -1, -1, 3]), np.zeros(4), counts, counts)
    scores, confidences = np.ones((2, 1)), np.array([[0.9], [0.001]])
    ranked = map(Counterparts, np.array([[0], [1]]), scores, scores, confidences)
    table = model.table(dict(enumerate(ranked)))
    assert [side.tolist() for side in table.nonzero()] == [[0, 3], [0, 3]]


def test_transport_is_the_best_assignment_and_sees_through_a_hub():
    likeness = np.random.default_rng(0).random((5, 5))
    best = max(likeness[range(5), order].mean() for order in permutations(range(5)))
    assert align(np.ones(5), np.ones(5), likeness)[2].sum() == pytest.approx(best)

    true_match, one_hub = 0.7 * np.eye(4), np.tile([0.8, 0, 0, 0], (4, 1))
    assert one_hub.max(axis=1).mean() > true_match.max(axis=1).mean()  # Word by word is fooled.
    gains = [align(np.ones(4), np.ones(4), each)[2].sum() for each in (true_match, one_hub)]
    assert gains == pytest.approx([0.7, 0.2])


def planted_group(seed):
    """Four related terms that moved together, and for each a nearer decoy that moved alone."""
    rng = np.random.default_rng(seed)
    own = 0.6 * unit_rows(rng.normal(size=(4, 48)))
    sources = np.c_[np.full(4, 0.8), np.zeros(4), own]
    moved = np.c_[np.full(4, 0.8 * np.cos(0.65)), np.full(4, 0.8 * np.sin(0.65)), own]
    decoys = unit_rows(sources + 0.45 * unit_rows(rng.normal(size=(4, 50))))
    targets = np.vstack([moved, decoys])
    return np.tile(np.arange(8), (4, 1)), sources @ targets.T, sources, targets


@pytest.mark.parametrize("seed", range(3))
def test_joint_mapping_finds_the_group_that_word_by_word_misses(seed):
    candidates, scores, sources, targets = planted_group(seed)
    assert scores.argmax(axis=1).tolist() == [4, 5, 6, 7]
    edges = list(permutations(range(4), 2))
    assert map_jointly(candidates, scores, sources, targets, edges).tolist() == [0, 1, 2, 3]
    assert map_jointly(candidates, scores, sources, targets, []).tolist() == [4, 5, 6, 7]


def test_two_terms_never_share_a_counterpart():
    candidates, scores = np.array([[0, 1], [0, 1]]), np.array([[0.9, 0.8], [0.85, 0.1]])
    assert map_jointly(candidates, scores, np.eye(2), np.eye(2), []).tolist() == [1, 0]
    with pytest.raises(InputError, match="different counterparts"):
        map_jointly(candidates[:, :1], scores[:, :1], np.eye(2), np.eye(2), [])
