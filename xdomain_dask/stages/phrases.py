"""The phrases stage: one list for all domains, from summed and bounded counts."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xdomain_dask.config import PhraseSettings
from xdomain_dask.errors import StoreError
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Draft, Part
from xdomain_dask.store.text import WordText, block_spans
from xdomain_dask.text.phrases import MOST_WORDS, NgramCounts, choose_phrases

MOST_NGRAMS_A_TASK = 1_000_000
MOST_NGRAMS = 5_000_000
# Rarer words and n-grams are most of all there are, and hardly ever add up to a phrase.
LEAST_COUNT = 2


def run(shop: Workshop, settings: PhraseSettings, *, refresh: bool) -> None:
    if not settings.enabled:
        return
    texts = {
        name: shop.contents.get("words", name) for name in shop.contents.edition.bridged_domains
    }
    plan = {"settings": asdict(settings), "texts": sorted(t.checksum for t in texts.values())}
    frozen = None if refresh else _frozen_list(shop, plan)
    if frozen:
        shop.contents.add("phrases", "", frozen)
    else:
        shop.make("phrases", "", plan, partial(_fill, list(texts.values()), settings, plan))


def _frozen_list(shop: Workshop, plan: Json) -> Artifact | None:
    """An earlier list, while any domain built on it still stands: a new one would retrain all."""
    for earlier in shop.earlier:
        try:
            old_plan = earlier.get("phrases").info["plan"] if earlier.has("phrases") else None
        except StoreError:
            continue
        old_texts = {
            checksum for _, checksum in earlier.edition.artifacts.get("words", {}).values()
        }
        if old_plan and old_plan["settings"] == plan["settings"] and old_texts & {*plan["texts"]}:
            return Draft(earlier.objects, "phrases", {"name": "", **old_plan}).finished
    return None


def _fill(texts: list[Artifact], settings: PhraseSettings, plan: Json, job: Job) -> Json:
    pool = job.prepare({"pool": partial(_pool_words, texts)})
    counted = job.prepare(
        {
            f"counts-{text.checksum}-{span.start}": partial(_count, text, span, pool)
            for text in texts
            for span in block_spans(len(WordText(text)), tasks=1)
        }
    )
    tokens = sum(WordText(text).tokens for text in texts)
    return {"plan": plan, **job.one("list", partial(_choose, counted, pool, tokens, settings))}


def _frequent_words(text: Artifact) -> pa.Table:
    words = text.table("words", ["word", "count", "capitals"])
    return words[: np.count_nonzero(words["count"].to_numpy() >= LEAST_COUNT)]


def _pool_words(texts: list[Artifact], part: Part) -> None:
    """One numbering of all domains' words, with their uses and their uses with a capital."""
    words = pa.concat_tables(map(_frequent_words, texts))
    words = words.append_column("capitalised", pc.multiply(words["capitals"], words["count"]))
    sums = [("count", "sum"), ("capitalised", "sum")]
    pooled = words.group_by("word", use_threads=False).aggregate(sums)
    part.table(part.name, pooled.sort_by([("count_sum", "descending")])[:MOST_WORDS])


def _count(source: Artifact, span: range, pool: Artifact, part: Part) -> None:
    words = _frequent_words(source)["word"]
    pooled_ids = pc.index_in(words, pool.table("pool", ["word"])["word"]).fill_null(-1).to_numpy()
    ngrams = NgramCounts.of(map(WordText(source).block, span), len(words))
    kept = ngrams.bounded(MOST_NGRAMS_A_TASK)
    part.table(part.name, pa.table(vars(kept.renumbered(pooled_ids))))


def _choose(
    counted: Artifact, pool: Artifact, tokens: int, settings: PhraseSettings, part: Part
) -> Json:
    ngrams = NgramCounts(np.empty(0, np.uint64), np.empty(0, int), np.empty(0, int))
    for name in counted.manifest["parts"]:
        counts = NgramCounts(*(column.to_numpy() for column in counted.table(name).columns))
        ngrams = (ngrams + counts).bounded(MOST_NGRAMS)
    pooled = pool.table("pool")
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
    part.table("phrases", pa.table({"phrase": pa.array(phrases, pa.string())}))
    return {"phrases": len(phrases)}
