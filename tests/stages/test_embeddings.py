"""One domain trained in parts, and what does and does not train it again."""

import numpy as np
import pytest

from tests.support import EARLY, LATE, PLANTED, QUICK, answers
from xdomain_dask.config import EmbeddingSettings
from xdomain_dask.stages.models import embeddings
from xdomain_dask.stages.models.training.rounds import SharedEpoch, count_parts, joined
from xdomain_dask.stages.models.training.text import SpaceText
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, read_root


def contents_of(url):
    store = Objects.at(url)
    return Contents(store, read_root(store).snapshots[0])


def trained(url):
    return contents_of(url).get("embeddings", EARLY)


def text_of(url, *domains):
    return SpaceText(tuple(TermText.of(contents_of(url), name) for name in domains))


@pytest.mark.parametrize("shares", [[1], [0.3, 0.1, 0.1, 0.5], [1] * 37])
def test_slices_hold_every_passage_once_and_keep_their_shares(planted, shares):
    text, seed = text_of(planted.url, EARLY, LATE), [1, 0]
    slices = [text.slice(strips, seed) for strips in text.slices(shares, seed)]
    whole = [passage for side in range(2) for passage in text.block_passages(side, 0, *seed)]
    assert sorted(p.tolist() for part in slices for p in part) == sorted(p.tolist() for p in whole)
    sizes = np.array([sum(map(len, part)) for part in slices])
    np.testing.assert_allclose(sizes / sizes.sum(), np.divide(shares, sum(shares)), rtol=0.25)


def test_parts_on_workers_give_the_weights_of_one_process_and_never_pass_the_client(
    build, corpus, planted_copy, monkeypatch
):
    from distributed import Future
    from distributed.sizeof import sizeof

    fetched, result = [], Future.result

    def noted_result(future):
        found = result(future)
        if future.key.startswith("embeddings"):
            fetched.append(sizeof(found))
        return found

    monkeypatch.setattr(Future, "result", noted_result)
    study = build(corpus, planted_copy, {"embeddings": {"parts": 2}}, pairs=[(LATE, EARLY)])
    first = answers(study).groupby("query", sort=False)["term"].first().str.lower()
    assert np.mean(first.to_numpy() == [term.lower() for _, term in PLANTED]) >= 0.8

    text, weights = text_of(study.url, EARLY), None
    recipe = vars(EmbeddingSettings(**QUICK["embeddings"]))
    for epoch in range(3):
        shared = SharedEpoch(text, recipe, epoch, parts=2, threads=1)
        load = weights and (lambda before=weights: before)
        *_, (ranges, _) = shared.rounds(lambda _, __, call, *given: call(*given), load)
        weights = joined(*ranges)
    stored = trained(study.url)
    np.testing.assert_array_equal(trained_vectors(stored).read(), weights.vectors)
    assert stored.info["parts"] == [2, 2, 2]
    assert min(stored.info["tokens_trained"]) > 0.9 * text.tokens
    assert max(fetched) < weights.vectors.nbytes / 10


def test_a_new_default_trains_nothing_again_but_a_setting_does(
    build, corpus, tmp_path, monkeypatch
):
    def train(default, **settings):
        monkeypatch.setattr(EmbeddingSettings, "epochs_for", lambda self, _: self.epochs or default)
        config = {"embeddings": {"epochs": None, "threads": None} | settings}
        build(corpus, tmp_path / "study", config, until="embeddings")
        return trained(tmp_path / "study")

    first = train(1)
    monkeypatch.setattr(embeddings, "count_parts", lambda _: 2)
    assert train(2) == first
    assert train(1, epochs=2).info["parts"] == [2, 2]


def test_defaults_follow_the_size_of_the_text():
    sizes = [100_000, 1_000_000, 4_000_000, 250_000_000]
    assert [EmbeddingSettings().epochs_for(size) for size in sizes] == [25, 10, 4, 2]
    assert [count_parts(size) for size in [*sizes, 13_000_000]] == [1, 1, 1, 32, 2]
