"""What `counterparts` returns, against the manual's formulas written out on dense arrays."""

from zlib import crc32

import numpy as np
import pytest
from scipy.special import softmax

from tests.support import EARLY, LANGUAGE, LATE, PLANTED
from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.ranking.calibration import calibration_of
from xdomain_dask.ranking.similarity import HUB_NEIGHBOURS, HUB_SAMPLE, self_similarity
from xdomain_dask.ranking.weights import NEUTRAL, WEIGHTS

QUERIES = [query for query, _ in PLANTED[2:]] + LANGUAGE.spellings(0)[60:200:20].to_pylist()


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-9)


def letter_dice(a, b):
    """Over the pairs of letters, which a signature hashes to 128 bits."""
    pairs = ([f" {word} "[i : i + 2] for i in range(len(word) + 1)] for word in (a, b))
    a, b = ({crc32(pair.encode()) % 128 for pair in of_word} for of_word in pairs)
    return 2 * len(a & b) / (len(a) + len(b))


def is_alias(pool, candidate, spelling):
    return spelling in pool.spellings[pool.aliases(candidate)]


@pytest.fixture(scope="module")
def bridge(planted):
    return planted.bridge(LATE, EARLY)


@pytest.fixture(scope="module")
def similarities(bridge):
    """By signal, (base terms, target candidates)."""
    base, target, pool = bridge.source, bridge.destination, pool_of(bridge.destination)
    shared = [word for word in base.vocabulary.terms if word in target.vocabulary.ids]
    vectors = pool.vectors()
    np.testing.assert_allclose(vectors[: pool.terms], target.space, atol=5e-3)
    found = {"map": unit(bridge.mapping.mapped.read()) @ vectors.T}
    for channel in ("near", "before", "after"):
        left, right = (
            domain.contexts(channel).by_term.read(len(domain.vocabulary)).toarray()
            for domain in (base, target)
        )
        added = pool.added_contexts(channel).read(len(pool) - pool.terms).toarray().T
        left = left[:, [base.vocabulary.ids[word] for word in shared]]
        right = np.vstack([right, added])[:, [target.vocabulary.ids[word] for word in shared]]
        found[f"contexts {channel}"] = np.sqrt(unit(left) @ unit(right).T)
    return found


def literal_signals(bridge, similarities, query):
    """For each candidate, each signal's value."""
    base, target = bridge.source.vocabulary, bridge.destination.vocabulary
    pool, term = pool_of(bridge.destination), base.ids[query]
    base_pool = pool_of(bridge.source)
    base_counts = dict(zip(base_pool.spellings, base_pool.counts, strict=True))
    assert len(base) <= HUB_SAMPLE
    combined = sum(NEUTRAL[name] * values for name, values in similarities.items())
    for candidate, (spelling, count) in enumerate(zip(pool.spellings, pool.counts, strict=True)):
        in_base = base_counts.get(spelling, 0)
        yield {name: values[term, candidate] for name, values in similarities.items()} | {
            "hubness": np.mean(sorted(combined[:, candidate])[-HUB_NEIGHBOURS:]),
            "prominence": np.clip(
                np.log(count / target.tokens * base.tokens / (in_base + 3)), -1, 3
            ),
            "few uses": count**-0.5,
            "scrap": float(pool.scraps[candidate] != 0 and spelling != query),
            "induced": float(candidate >= len(target)),
            "capitals": abs(pool.capitals[candidate] - base.capitals[term]),
            "similar spelling": max(letter_dice(query, spelling) - 0.4, 0) * (spelling != query),
            "shared words": float(
                query in spelling.split() and not is_alias(pool, candidate, query)
            ),
            "spelling": float(spelling == query),
        }


@pytest.mark.parametrize("query", QUERIES)
def test_answers_scores_and_confidences_follow_the_formulas(bridge, similarities, query):
    pool, best, base = pool_of(bridge.destination), {}, bridge.source.vocabulary
    capitals = base.capitals[base.ids[query]]
    weights = {s: (1 - capitals) * word + capitals * name for s, (word, name) in WEIGHTS.items()}
    for candidate, signals in enumerate(literal_signals(bridge, similarities, query)):
        adds = {name: weights[name] * value for name, value in signals.items()}
        group = pool.group_ids[candidate]
        best[group] = max(best.get(group, (-np.inf,)), (sum(adds.values()), candidate, adds))
    scores, candidates, adds = zip(*sorted(best.values(), reverse=True)[:50], strict=True)
    factor, floor, _ = calibration_of(bridge.pair, "fused")
    articles = bridge.source.index.articles_with_term[base.ids[query]]
    factor *= articles / (articles + 3)

    found = bridge.counterparts(query, k=10)
    np.testing.assert_allclose(found["score"], scores[:10], atol=2e-3)
    assert found["term"][0] in pool.written[pool.aliases(candidates[0])]
    chances = softmax(factor * np.array([*scores, floor]))
    np.testing.assert_allclose(found["confidence"], chances[:10], atol=5e-3)
    shown = bridge.explain(query).signals.set_index("signal")
    assert shown["adds"].to_dict() == pytest.approx(adds[0], abs=2e-3)
    assert shown["share"].abs().sum() == pytest.approx(1)


def test_self_similarity_is_the_diagonal(bridge, similarities):
    same = bridge.pair.same_in_target
    combined = sum(NEUTRAL[name] * values for name, values in similarities.items())
    expected = np.where(same >= 0, combined[np.arange(len(same)), same], np.nan)
    np.testing.assert_allclose(self_similarity(bridge.pair), expected, atol=5e-3)


def test_every_caller_gives_a_pair_the_same_confidence(planted, bridge, tmp_path):
    vanished = bridge.changes(5, "vanished")
    assert len(vanished) == 5
    for query, counterpart, confidence in vanished[["term", "counterpart", "confidence"]].values:
        (tmp_path / "gold.csv").write_text(f"base,target,query,answers\n{LATE},{EARLY},{query},x")
        rows = [
            bridge.counterparts(query).iloc[0],
            planted.timeline(query, LATE).iloc[0],
            planted.evaluate(tmp_path / "gold.csv").rows.rename(columns={"first": "term"}).iloc[0],
            {"term": (why := bridge.explain(query)).counterpart, "confidence": why.confidence},
        ]
        assert {(row["term"], row["confidence"]) for row in rows} == {(counterpart, confidence)}
