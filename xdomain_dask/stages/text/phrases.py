"""The phrases stage: one list for all domains, from summed and bounded counts."""

from __future__ import annotations

import math
from dataclasses import asdict
from functools import partial, reduce
from operator import add

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.config import PhraseSettings
from xdomain_dask.errors import StoreError
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.phrases import write_phrases
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text.phrases import MOST_WORDS, NgramCounts, choose_phrases

# Counts are bounded for each run of so many blocks, and then for each bucket of n-grams. Both
# follow from the text alone, so the number of tasks decides nothing.
BLOCKS_A_RUN = 32
MOST_NGRAMS_A_RUN = 1_000_000
BUCKETS = 8
MOST_NGRAMS_A_BUCKET = 625_000
# Every summing task reads all the counts, so there are few.
COUNTS_A_SUM = 4
# Rarer words and n-grams are most of all there are, and hardly ever add up to a phrase.
LEAST_COUNT = 2


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings = inputs.settings.phrases
    if not settings.enabled:
        return
    texts = {name: build.contents.get("words", name) for name in build.contents.snapshot.domains}
    plan = {"settings": asdict(settings), "texts": sorted(t.checksum for t in texts.values())}
    frozen = None if inputs.refresh_phrases else _frozen_list(build, plan)
    if frozen:
        build.contents.add("phrases", "", frozen)
    else:
        build.make("phrases", "", plan, partial(_fill, list(texts.values()), settings, plan))


def count_sums(counting_tasks: int) -> int:
    """How many tasks add up the counts of n-grams."""
    return min(BUCKETS, math.ceil(counting_tasks / COUNTS_A_SUM))


def _frozen_list(build: BuildContext, plan: Json) -> Artifact | None:
    """An earlier list, while any domain built on it still stands: a new one would retrain all."""
    for earlier in sorted(build.earlier, key=lambda earlier: -_texts_in_common(earlier, plan)):
        try:
            old_plan = earlier.get("phrases").info["plan"] if earlier.has("phrases") else None
        except StoreError:
            continue
        if (
            old_plan
            and old_plan["settings"] == plan["settings"]
            and _texts_in_common(earlier, plan)
        ):
            return build.writer("phrases", {"name": "", **old_plan}).finished
    return None


def _texts_in_common(earlier: Contents, plan: Json) -> int:
    old = {checksum for _, checksum in earlier.snapshot.artifacts.get("words", {}).values()}
    return len(old & {*plan["texts"]})


def _fill(texts: list[Artifact], settings: PhraseSettings, plan: Json, job: Job) -> Json:
    counts = {
        _counts_name(text, span): partial(_count, text, span)
        for text in texts
        for span in _spans(text)
    }
    counted = job.prepare({"pool": partial(_pool_words, texts), **counts})
    shares = count_sums(len(counts))
    add_up = partial(_sum_share, texts, counted, settings.min_count, shares)
    summed = job.prepare({f"buckets-{i}-of-{shares}": partial(add_up, i) for i in range(shares)})
    tokens = sum(WordText(text).tokens for text in texts)
    return {"plan": plan, **job.one("list", partial(_choose, summed, counted, tokens, settings))}


def _spans(text: Artifact) -> list[range]:
    blocks = range(len(WordText(text)))
    return [blocks[start : start + BLOCKS_A_RUN] for start in blocks[::BLOCKS_A_RUN]]


def _counts_name(text: Artifact, span: range) -> str:
    return f"ngrams-{text.checksum}-{span.start}"


def _read_ngrams(source: Artifact, name: str) -> NgramCounts:
    return NgramCounts(*(column.to_numpy() for column in source.table(name).columns))


def _frequent_words(text: Artifact, columns: list[str]) -> pa.Table:
    words = WordText(text).lexicon(["count", *columns])
    return words[: np.count_nonzero(words["count"].to_numpy() >= LEAST_COUNT)]


def _pool_words(texts: list[Artifact], part: Part) -> None:
    """One numbering of all domains' words, with their uses and their uses with a capital."""
    each = [_frequent_words(text, ["word", "capitals"]) for text in texts]
    words = pa.concat_tables(each)
    words = words.append_column("capitalised", pc.multiply(words["capitals"], words["count"]))
    sums = [("count", "sum"), ("capitalised", "sum")]
    pooled = words.group_by("word", use_threads=False).aggregate(sums)
    pooled = pooled.sort_by([("count_sum", "descending")])[:MOST_WORDS]
    part.table(part.name, pooled)
    for text, own in zip(texts, each, strict=True):
        ids = pc.index_in(own["word"], pooled["word"]).fill_null(-1)
        part.table(f"pool-ids-{text.checksum}", pa.table({"id": ids}))


def _count(source: Artifact, span: range, part: Part) -> None:
    ngrams = NgramCounts.of(map(WordText(source).block, span), len(_frequent_words(source, [])))
    part.table(part.name, pa.table(vars(ngrams.bounded(MOST_NGRAMS_A_RUN))))


def _sum_share(
    texts: list[Artifact], counted: Artifact, min_count: int, shares: int, share: int, part: Part
) -> None:
    """Add up the n-grams whose last word falls to this share's buckets. Keep the frequent ones."""
    nothing = NgramCounts(np.empty(0, np.uint64), np.empty(0, int), np.empty(0, int))
    totals = dict.fromkeys(range(share, BUCKETS, shares), nothing)
    for text in texts:
        pooled_ids = counted.table(f"pool-ids-{text.checksum}")["id"].to_numpy()
        for span in _spans(text):
            counts = _read_ngrams(counted, _counts_name(text, span))
            for bucket, total in totals.items():
                own = counts.ending_in(pooled_ids % BUCKETS == bucket).renumbered(pooled_ids)
                totals[bucket] = (total + own).bounded(MOST_NGRAMS_A_BUCKET)
    frequent = (each.bounded(MOST_NGRAMS_A_BUCKET, at_least=min_count) for each in totals.values())
    part.table(part.name, pa.table(vars(reduce(add, frequent))))


def _choose(
    summed: Artifact, counted: Artifact, tokens: int, settings: PhraseSettings, part: Part
) -> Json:
    ngrams = reduce(add, (_read_ngrams(summed, name) for name in summed.manifest["parts"]))
    pooled = counted.table("pool")
    uses = pooled["count_sum"].to_numpy()
    phrases = choose_phrases(
        ngrams,
        pooled["word"].to_pylist(),
        uses,
        pooled["capitalised_sum"].to_numpy() / uses,
        tokens=tokens,
        min_count=settings.min_count,
        threshold=settings.threshold,
        name_threshold=settings.name_threshold,
    )
    write_phrases(part, phrases)
    return {"phrases": len(phrases)}


def _cost(work: Workload) -> list[Cost]:
    if not work.settings.phrases.enabled:
        return []
    counting = [text_pass(s, s.spans(1), memory=55, stored=0, ns=380) for s in work.domains]
    sums = count_sums(sum(cost.tasks for cost in counting))
    # The time of pooling the words, summing and choosing is in the rate above.
    return [*counting, Cost(tasks=1 + sums + 1, memory=0, stored=0, seconds=0)]


STAGE = Stage(
    name="phrases",
    makes=("phrases",),
    needs=("words",),
    settings=("phrases",),
    version=1,
    cost=_cost,
    run=run,
)
