"""The phrases stage: one list for all domains, from summed and bounded counts."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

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
    spans = {
        f"counts-{text.checksum}-{span.start}": (text, span)
        for text in texts
        for span in block_spans(len(WordText(text)), tasks=1)
    }
    counted = job.prepare({name: partial(_count, *span) for name, span in spans.items()})
    sources = {text: [name for name in spans if spans[name][0] == text] for text in texts}
    return {"plan": plan, **job.one("list", partial(_choose, counted, sources, settings))}


def _frequent_words(text: Artifact) -> pd.DataFrame:
    words = text.table("words", ["word", "count", "capitals"])
    return words[: np.count_nonzero(words["count"].to_numpy() >= LEAST_COUNT)].to_pandas()


def _count(source: Artifact, span: range, part: Part) -> None:
    ngrams = NgramCounts.of(map(WordText(source).block, span), len(_frequent_words(source)))
    kept = ngrams.bounded(MOST_NGRAMS_A_TASK, at_least=LEAST_COUNT)
    part.table(part.name, pa.table(vars(kept)))


def _choose(
    counted: Artifact, sources: dict[Artifact, list[str]], settings: PhraseSettings, part: Part
) -> Json:
    lexicons = {text: _frequent_words(text) for text in sources}
    pooled = pd.concat(lexicons.values()).assign(capitals=lambda t: t["capitals"] * t["count"])
    pooled = pooled.groupby("word").sum().nlargest(MOST_WORDS, "count")

    ngrams = NgramCounts(np.empty(0, np.uint64), np.empty(0, int), np.empty(0, int))
    for text, names in sources.items():
        pooled_ids = pooled.index.get_indexer(lexicons[text]["word"])
        for name in names:
            counts = NgramCounts(*(column.to_numpy() for column in counted.table(name).columns))
            ngrams = (ngrams + counts.renumbered(pooled_ids)).bounded(MOST_NGRAMS)
    phrases = choose_phrases(
        ngrams,
        pooled.index.tolist(),
        pooled["count"].to_numpy(),
        (pooled["capitals"] / pooled["count"]).to_numpy(),
        tokens=sum(WordText(text).tokens for text in sources),
        min_count=settings.min_count,
        threshold=settings.threshold,
        name_threshold=settings.name_threshold,
    )
    part.table("phrases", pa.table({"phrase": pa.array(phrases, pa.string())}))
    return {"phrases": len(phrases)}
