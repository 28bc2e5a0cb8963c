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
from xdomain_dask.stages.trained import PhraseList
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.kinds.phrases import write_phrases
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text import phrases as rules
from xdomain_dask.text.phrases import MOST_WORD_IDS, NgramCounts, PhraseFinder, choose_phrases

# Counts are bounded for each run of so many blocks, and then for each bucket of n-grams. Both
# follow from the text alone, so the number of tasks decides nothing.
BLOCKS_PER_RUN = 32
MOST_NGRAMS_PER_RUN = 1_000_000
BUCKETS = 8
MOST_NGRAMS_PER_BUCKET = 625_000
# Every summing task reads all the counts, so there are few.
COUNTS_PER_SUM = 4
# Rarer words and n-grams are most of all there are, and hardly ever add up to a phrase.
FEWEST_NGRAM_USES = 2


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings = inputs.settings.phrases
    if not settings.enabled:
        return
    texts = {name: build.contents.get("words", name) for name in build.contents.snapshot.domains}
    plan: Json = {"settings": asdict(settings), "texts": sorted(t.checksum for t in texts.values())}
    frozen = None if inputs.refresh_phrases else _frozen_list(build, plan)
    if frozen and not (inputs.replace and frozen.info["plan"]["texts"] != plan["texts"]):
        build.contents.add("phrases", "", frozen)
    elif kept := (inputs.trained and inputs.trained.phrases) or (frozen and PhraseList.of(frozen)):
        plan |= {"kept": checksum(to_json(kept.phrases)), "only_used": inputs.replace}
        build.make("phrases", "", plan, partial(_keep, list(texts.values()), kept, plan))
    else:
        build.make("phrases", "", plan, partial(_fill, list(texts.values()), settings, plan))


def count_sums(counting_tasks: int) -> int:
    """How many tasks add up the counts of n-grams."""
    return min(BUCKETS, math.ceil(counting_tasks / COUNTS_PER_SUM))


def _frozen_list(build: BuildContext, plan: Json) -> Artifact | None:
    """An earlier list, if a domain built on it is unchanged. A new list would retrain all."""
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
            return build.find("phrases", "", old_plan)
    return None


def _texts_in_common(earlier: Contents, plan: Json) -> int:
    old = {text for _, text in earlier.snapshot.artifacts.get("words", {}).values()}
    return len(old & {*plan["texts"]})


def _keep(texts: list[Artifact], kept: PhraseList, plan: Json, job: Job) -> Json:
    """Keep an earlier list. If articles have left, blank the phrases that only they had."""
    phrases = kept.phrases
    if plan["only_used"]:
        searches = {
            _counts_name(text, span): partial(_find_used, phrases, text, span)
            for text in texts
            for span in _spans(text)
        }
        used = {number for info in job.run(searches, scratch=True) for number in info["used"]}
        phrases = [phrase if number in used else "" for number, phrase in enumerate(phrases)]
    job.here("list", partial(write_phrases, phrases=phrases))
    # A blank matched nothing in any text, so with the same digest no other domain goes stale.
    return {"plan": plan, "phrases": sum(map(bool, phrases)), "digest": kept.digest}


def _find_used(phrases: list[str], source: Artifact, span: range, _: Part) -> Json:
    text = WordText(source)
    finder = PhraseFinder(phrases, text.lexicon(["word"])["word"].to_pylist())
    numbers = [finder.find(text.block(block))[2] for block in span]
    return {"used": np.unique(np.concatenate(numbers)).tolist()}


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
    return [blocks[start : start + BLOCKS_PER_RUN] for start in blocks[::BLOCKS_PER_RUN]]


def _counts_name(text: Artifact, span: range) -> str:
    return f"ngrams-{text.checksum}-{span.start}"


def _read_ngrams(source: Artifact, name: str) -> NgramCounts:
    return NgramCounts(*(column.to_numpy() for column in source.table(name).columns))


def _frequent_words(text: Artifact, columns: list[str]) -> pa.Table:
    words = WordText(text).lexicon(["count", *columns])
    return words[: np.count_nonzero(words["count"].to_numpy() >= FEWEST_NGRAM_USES)]


def _pool_words(texts: list[Artifact], part: Part) -> None:
    """One numbering of all domains' words, with their uses and their uses with a capital."""
    tables = [_frequent_words(text, ["word", "capitals"]) for text in texts]
    words = pa.concat_tables(tables)
    words = words.append_column("capitalised", pc.multiply(words["capitals"], words["count"]))
    sums = [("count", "sum"), ("capitalised", "sum")]
    pooled = words.group_by("word", use_threads=False).aggregate(sums)
    pooled = pooled.sort_by([("count_sum", "descending")])[:MOST_WORD_IDS]
    part.table(part.name, pooled)
    for text, table in zip(texts, tables, strict=True):
        ids = pc.index_in(table["word"], pooled["word"]).fill_null(-1)
        part.table(f"pool-ids-{text.checksum}", pa.table({"id": ids}))


def _count(source: Artifact, span: range, part: Part) -> None:
    ngrams = NgramCounts.of(map(WordText(source).block, span), len(_frequent_words(source, [])))
    part.table(part.name, pa.table(vars(ngrams.bounded(MOST_NGRAMS_PER_RUN))))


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
                added = counts.ending_in(pooled_ids % BUCKETS == bucket).renumbered(pooled_ids)
                totals[bucket] = (total + added).bounded(MOST_NGRAMS_PER_BUCKET)
    frequent = (t.bounded(MOST_NGRAMS_PER_BUCKET, at_least=min_count) for t in totals.values())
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
    return {"phrases": len(phrases), "digest": checksum(to_json(phrases))}


def _cost(work: Workload) -> list[Cost]:
    if not work.settings.phrases.enabled:
        return []
    counting = [text_pass(s, s.spans(1), memory=34, stored=0, ns=70) for s in work.domains]
    runs, words = sum(cost.tasks for cost in counting), sum(size.words for size in work.domains)
    # Pooling the words and choosing are one task each, and the sums come between them.
    serial = 5e-7 * words
    return [*counting, Cost(count_sums(runs) + 2, 0, 0, serial + 0.22 * runs, serial)]


STAGE = Stage(
    name="phrases",
    makes=("phrases",),
    needs=("words",),
    settings=("phrases",),
    version=2,
    parameters={
        "bounds": [BLOCKS_PER_RUN, MOST_NGRAMS_PER_RUN, BUCKETS, MOST_NGRAMS_PER_BUCKET],
        "fewest_uses": FEWEST_NGRAM_USES,
        "name_capitals": rules.NAME_CAPITALS,
        "triple_margins": [*rules.TRIPLE_MARGINS],
        "function_words": [*rules.FUNCTION_WORD_SHARES, rules.FUNCTION_WORD_CAPITALS],
        "inseparable": rules.INSEPARABLE,
    },
    cost=_cost,
    run=run,
)
