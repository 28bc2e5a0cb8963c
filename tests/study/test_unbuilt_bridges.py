"""A bridge that was not built answers as it would have, and writes nothing."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, files_in
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import NotBuiltError
from xdomain_dask.store.root import Contents, bridge_name

NEW = [new for new, _ in PLANTED]


def unbuilt(study, base, target):
    built = study.domain(base).contents
    snapshot = deepcopy(built.snapshot)
    for names in snapshot.artifacts.values():
        names.pop(bridge_name(base, target), None)
    contents, tokenizer = Contents(built.objects, snapshot), study.domain(base).tokenizer
    return xd.Bridge(*(Domain(contents, name, tokenizer) for name in (base, target)))


def test_every_question_has_the_same_answer(planted):
    before, text = files_in(Path(planted.url)), " ".join(NEW[2:5])
    built, other = planted.bridge(LATE, EARLY), unbuilt(planted, LATE, EARLY)
    questions = [
        *(lambda b, m=m: b.counterparts(NEW, method=m) for m in built.pair.methods),
        lambda b: b.changes(5),
        lambda b: b.explain(NEW[2]).contexts,
        lambda b: b.cluster_path(NEW[2]),
        lambda b: pd.DataFrame(b.matrix()),
        lambda b: b.similar_documents("2015-0-3", metric_weight=0.3),
        lambda b: b.similar_documents(text=text),
        lambda b: pd.DataFrame([[b.translate(text), b.similarity(text, "1985-0-3")]]),
    ]
    for ask in questions:
        pd.testing.assert_frame_equal(ask(other), ask(built), atol=1e-3)
    matrices = (xd.score_matrix(b).compute(scheduler="synchronous") for b in (built, other))
    np.testing.assert_allclose(*matrices, atol=1e-3)
    assert files_in(Path(planted.url)) == before
    with pytest.raises(NotBuiltError, match=f"--pair {LATE}:{EARLY}"):
        other.mapping.artifact  # noqa: B018


def test_given_anchors_serve_the_way_back(build, corpus, planted_copy):
    study = build(corpus, planted_copy, anchors=PLANTED[2:8], pairs=[(LATE, EARLY)])
    back = unbuilt(study, EARLY, LATE)
    spelt = (
        d.vocabulary.terms[ids]
        for d, ids in zip(
            (back.destination, back.source), back.mapping.anchors.T[::-1], strict=True
        )
    )
    assert list(zip(*spelt, strict=True)) == PLANTED[2:8]
