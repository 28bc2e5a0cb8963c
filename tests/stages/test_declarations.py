"""What follows from the one list of stages."""

import ast
import inspect
import json
import sys
from dataclasses import fields, replace
from pathlib import Path

import pytest

from tests.support import EARLY
from xdomain_dask.config import Settings
from xdomain_dask.pipeline.stages import STAGES, stages_for, up_to
from xdomain_dask.stages import constants, vectors

every_stage = pytest.mark.parametrize(
    "stage", [*STAGES, vectors.STAGE], ids=lambda stage: stage.run.__module__.split(".")[-1]
)


def test_each_stage_stands_after_what_it_needs():
    assert stages_for(ready_vectors=False) == list(STAGES)
    names = [stage.name for stage in stages_for(ready_vectors=True)]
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


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.name)
def test_every_stored_plan_holds_its_stages_version_and_constants(stage, planted):
    for kind in stage.makes:
        plans = [json.loads(p.read_text()) for p in Path(planted.url).glob(f"{kind}/*/plan.json")]
        assert plans
        assert all(plan["code"] == stage.code for plan in plans)


@every_stage
def test_a_new_or_changed_constant_changes_the_plans(stage, monkeypatch):
    before = stage.code
    assert replace(stage, version=stage.version + 1).code != before
    for module in constants.modules_used_by(stage.run.__module__):
        for name in ("A_NEW_ONE", *filter(constants.CONSTANT.fullmatch, vars(module))):
            if name not in constants.NEVER:
                with monkeypatch.context() as patch:
                    patch.setattr(module, name, -12.5, raising=False)
                    changed = constants.constants_of(
                        stage.run.__module__, stage.makes, without=stage.tuning
                    )
                assert (changed == before["constants"]) == (name in stage.tuning), name


@every_stage
def test_no_method_hides_behind_an_import_inside_a_function(stage):
    used = {module.__name__ for module in constants.modules_used_by(stage.run.__module__)}
    for name in used:
        tree = ast.parse(inspect.getsource(sys.modules[name]))
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            lazy = {node.module for node in ast.walk(function) if isinstance(node, ast.ImportFrom)}
            assert {each for each in lazy if each.startswith(constants.FOLLOWED)} <= used, name
