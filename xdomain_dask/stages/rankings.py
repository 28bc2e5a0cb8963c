"""The rankings stage: what the fused score, the confidences and `changes` need of each bridge."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.config import RankingSettings
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.methods import ranking
from xdomain_dask.methods.confidence import calibrate, contest
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.root import Contents, bridge_name, joint_name
from xdomain_dask.study.context_match import scales_of
from xdomain_dask.study.domain import Domain
from xdomain_dask.study.ranker import FEWEST_USES, Ranker, Table

CALIBRATION_PAIRS = 500
TABLE_WIDTH = 10
SCORES_AT_ONCE = 4_000_000
SCORES_A_TASK = 500_000_000

Step = Callable[[Ranker, Part], Json | None]


def run(shop: Workshop, settings: RankingSettings) -> None:
    contents = shop.contents

    def make(base: str, target: str) -> None:
        name = bridge_name(base, target)
        sources = [
            ("mappings", name),
            ("contexts", base),
            ("contexts", target),
            ("joint", joint_name(base, target)),
        ]
        built_on = [contents.get(*source).checksum for source in sources if contents.has(*source)]
        plan = {"built_on": built_on, "settings": asdict(settings)}
        shop.make("rankings", name, plan, partial(_fill, contents, base, target, settings))

    shop.each_bridge(make)


def terms_scored(terms: int, settings: RankingSettings, *, has_text: bool) -> int:
    """How many base terms are scored against the whole target."""
    sampled = min(terms, ranking.HUB_SAMPLE + CALIBRATION_PAIRS)
    return sampled + has_text * min(terms, settings.translated_terms)


def _fill(contents: Contents, base: str, target: str, settings: RankingSettings, job: Job) -> Json:
    done: list[str] = []

    def run_steps(steps: dict[str, Step]) -> None:
        stored = job.draft.so_far(done)
        job.run({n: partial(_step, contents, base, target, stored, s) for n, s in steps.items()})
        done.extend(steps)

    run_steps({"spellings": _write_spellings})
    run_steps({"hubness": _write_hubness, "likeness": _write_likeness})
    run_steps({"calibration": _calibrate})
    if contents.has("contexts", base):
        terms, columns = (contents.edition.domains[name]["terms"] for name in (base, target))
        rows = min(terms, settings.translated_terms)
        each = math.ceil(rows / math.ceil(rows * columns / SCORES_A_TASK))
        run_steps(
            {f"table-{i}": partial(_write_table, i, each, rows) for i in range(0, rows, each)}
        )
    return {}


def _step(
    contents: Contents, base: str, target: str, stored: Artifact, step: Step, part: Part
) -> Json | None:
    return step(Ranker(Domain(contents, base, None), Domain(contents, target, None), stored), part)


def _blocks(ranker: Ranker, terms: NDArray[np.integer]) -> list[NDArray[np.integer]]:
    """As many terms at a time as keep their scores small, and two or more to read in bulk."""
    each = max(2, SCORES_AT_ONCE // len(ranker.target.vocabulary))
    return np.array_split(terms, max(1, len(terms) // each))


def _write_spellings(ranker: Ranker, part: Part) -> None:
    base, target = ranker.base.vocabulary, ranker.target.vocabulary
    part.array("same_in_target", base.ids_in(target))
    part.array("groups", ranking.answer_groups(target.terms.tolist()))
    if base.tokens is None or target.tokens is None:
        return
    same_in_base = target.ids_in(base)
    contexts = ranker.target.artifact("contexts")
    scales = [scales_of(contexts, name, same_in_base >= 0) for name in ranking.CONTEXT_WEIGHTS]
    part.array("scales", np.column_stack(scales))
    in_base = np.where(same_in_base >= 0, base.counts[same_in_base], 0)
    prominence = ranking.prominence_signal(target.counts, target.tokens, in_base, base.tokens)
    part.array("prominence", prominence)


def _write_hubness(ranker: Ranker, part: Part) -> None:
    sample = ranking.spread_sample(ranker.base.vocabulary.frequencies, ranking.HUB_SAMPLE)
    part.array("hubness", ranking.hubness_signal(map(ranker.likeness, _blocks(ranker, sample))))


def _write_likeness(ranker: Ranker, part: Part) -> None:
    """Each base term's likeness to its own spelling in the target, or NaN."""
    same = ranker.same_in_target
    likeness = np.full(len(same), np.nan, np.float32)
    shared = np.flatnonzero(same >= 0)
    for start in range(0, len(shared), 10_000):
        terms = shared[start : start + 10_000]
        likeness[terms] = ranker.paired_likeness(terms, same[terms])
    part.array("likeness", likeness)


def _calibrate(ranker: Ranker, _: Part) -> Json:
    terms, answers = _known_pairs(ranker).T

    def contests(method: str) -> Iterator[NDArray[np.float64]]:
        rows = (r for b in _blocks(ranker, terms) for r in ranker.scores(b, method, spelling=False))
        return (
            contest(row, right, ranker.groups) for row, right in zip(rows, answers, strict=True)
        )

    return {method: calibrate(np.array([*contests(method)])) for method in ranker.methods}


def _known_pairs(ranker: Ranker) -> NDArray[np.integer]:
    """Shared terms of every frequency; or the anchors, if those are not shared spellings."""
    same, anchors = ranker.same_in_target, ranker.mapping.anchors
    shared = np.flatnonzero(same >= 0)
    if ranker.target.has_text:
        shared = shared[ranker.target.vocabulary.counts[same[shared]] >= FEWEST_USES]
    by_spelling = len(shared) >= len(anchors) / 2 and (same[anchors[:, 0]] == anchors[:, 1]).all()
    pairs = np.column_stack([shared, same[shared]]) if by_spelling else anchors
    frequencies = ranker.base.vocabulary.frequencies[pairs[:, 0]]
    return pairs[ranking.spread_sample(frequencies, CALIBRATION_PAIRS)]


def _write_table(start: int, each: int, total: int, ranker: Ranker, part: Part) -> None:
    terms = np.arange(start, min(start + each, total))
    rows = (row for block in _blocks(ranker, terms) for row in ranker.scores(block))
    best = zip(*(ranker.best_among(row, TABLE_WIDTH, "fused") for row in rows), strict=True)
    for name, values, dtype in zip(
        Table._fields, best, ("int32", "float32", "float32"), strict=True
    ):
        part.rows(
            f"table/{name}", np.array(values, dtype), start=start, total=total, chunk_rows=each
        )
