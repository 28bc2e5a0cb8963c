"""What follows from the one list of stages."""

import json
from dataclasses import fields, replace
from pathlib import Path

import pytest

from tests.support import EARLY, answers
from xdomain_dask.config import Settings
from xdomain_dask.pipeline.stages import STAGES, stages_for, up_to


def test_each_stage_stands_after_what_it_needs():
    with_encoder = Settings().updated({"encoder": {"model": "any/model"}})
    assert stages_for(with_encoder, ready_vectors=False) == list(STAGES)
    names = [stage.name for stage in stages_for(Settings(), ready_vectors=True)]
    assert names == ["embeddings", "hierarchy", "mappings", "rankings"]
    read = {group for stage in STAGES for group in stage.settings}
    assert read == {group.name for group in fields(Settings)}


def test_until_includes_the_parts_of_a_stage():
    corpus, words, *later = STAGES
    part = replace(words, name="part", part_of="words")
    assert up_to([corpus, words, part, later[-1]], "words") == [corpus, words, part]


def test_words_are_built_for_a_single_domain(build, corpus, tmp_path):
    study = build(corpus, tmp_path / "study", periods=[EARLY], until="words")
    assert "words" in study.status()["stages"]
    assert len(list(tmp_path.glob("study/words/*/manifest.json"))) == 1


@pytest.mark.parametrize(
    "stage", stages_for(Settings(), ready_vectors=False), ids=lambda stage: stage.name
)
def test_every_stored_plan_holds_its_stages_version_and_parameters(stage, planted):
    answers(planted)  # The plans that a question keeps must be those of the stages.
    for kind in stage.makes:
        plans = [json.loads(p.read_text()) for p in Path(planted.url).glob(f"{kind}/*/plan.json")]
        assert plans
        assert all(plan["code"] == stage.code for plan in plans)
