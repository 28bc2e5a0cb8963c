"""The repeats stage: the lines that many articles repeat, and where they stand in the text."""

from __future__ import annotations

import math
from functools import partial
from itertools import starmap

import numpy as np
import xxhash

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.stages.costs import MB, Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.kinds.repeats import Repeats
from xdomain_dask.store.kinds.words import WordText, block_spans
from xdomain_dask.store.writer import Part
from xdomain_dask.text.repeats import FEWEST_REPEATS, SHORT_LINE, repeated_lines, token_ranges
from xdomain_dask.text.tokens import Tokenizer, Turns

# The sample is large enough that a line at the threshold is expected in this many of its articles.
EXPECTED_IN_SAMPLE = 20
# These bound the one task that holds the sample to about 100 MB of text.
MOST_SAMPLED_ARTICLES = 20_000
MOST_SAMPLED_TOKENS = 10_000_000
# `status` lists this many for each domain.
REPEATED_LINES_SHOWN = 10


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings = inputs.settings.corpus
    share, drop = settings.repeated_line_share, settings.drop_repeated_lines

    def make(domain: str) -> None:
        words, catalog = (build.contents.get(kind, domain) for kind in ("words", "catalog"))
        plan = {"words": words.checksum, "share": share, "drop": drop}
        fill = partial(_fill, words, catalog, inputs.tokenizer, share, drop)
        build.contents.snapshot.domains[domain] |= build.make("repeats", domain, plan, fill).info

    build.runner.each(make, build.contents.snapshot.domains)


def _fill(
    words: Artifact, catalog: Artifact, tokenizer: Tokenizer, share: float, drop: bool, job: Job
) -> Json:
    info = job.one("lines", partial(_write_lines, catalog, tokenizer, share))
    if not drop:
        return info
    write = partial(_write_ranges, words, catalog, job.writer.so_far(["lines"]), tokenizer)
    spans = block_spans(len(WordText(words)))
    done = job.run({f"ranges-{span.start}": partial(write, span) for span in spans})
    return info | {"repeated_tokens": sum(part["tokens"] for part in done)}


def _write_lines(source: Artifact, tokenizer: Tokenizer, share: float, part: Part) -> Json:
    catalog = Catalog(source)
    affordable = math.ceil(len(catalog) * MOST_SAMPLED_TOKENS / source.info["tokens"])
    size = min(math.ceil(EXPECTED_IN_SAMPLE / (share or 1e-9)), MOST_SAMPLED_ARTICLES, affordable)
    # A hash, since a random generator's draws may change with NumPy's version.
    step = max(len(catalog) / size, 1)
    starts = np.arange(0, len(catalog) - step + 1, step)
    within = [xxhash.xxh3_64_intdigest(str(n).encode()) % int(step) for n in range(len(starts))]
    texts = list(starmap(tokenizer.cleaned, _texts(catalog, starts.astype(int) + within)))
    lines = repeated_lines(texts, share)
    Repeats.write_lines(part, lines)
    shown = [
        {"line": line.line[:200], "articles": round(line.articles * len(catalog) / len(texts))}
        for line in lines[:REPEATED_LINES_SHOWN]
    ]
    return {"repeated_lines": shown}


def _write_ranges(
    words: Artifact,
    source: Artifact,
    lines: Artifact,
    tokenizer: Tokenizer,
    span: range,
    part: Part,
) -> Json:
    text, keys, tokens = WordText(words), Repeats(lines).keys(), 0
    catalog = Catalog(source)
    for number in span:
        offsets = text.block(number).offsets.tolist()
        articles = _texts(catalog, np.arange(*text.bounds[number : number + 2]))
        # A user's tokenizer may count a line by itself otherwise than within its article.
        ranges = [
            range(min(start + line.start, stop), min(start + line.stop, stop))
            for article, start, stop in zip(articles, offsets, offsets[1:], strict=False)
            for line in token_ranges(*article, keys, tokenizer)
        ]
        Repeats.write_ranges(part, number, ranges)
        tokens += sum(map(len, ranges))
    return {"tokens": tokens}


def _texts(catalog: Catalog, positions: np.ndarray) -> list[tuple[str, Turns]]:
    bodies = (body for shard, rows in catalog.by_shard(positions) for body in shard.bodies(rows))
    return [(body["text"], body["turns"]) for body in bodies]


def _cost(work: Workload) -> list[Cost]:
    sampled = (min(size.tokens, 2_000_000) for size in work.sizes.values())
    return [Cost(1, min(100 * MB, 50 * tokens), 2000, 2e-7 * tokens) for tokens in sampled]


STAGE = Stage(
    name="repeats",
    makes=("repeats",),
    needs=("catalog", "words"),
    settings=("corpus",),
    version=2,
    parameters={
        "expected_in_sample": EXPECTED_IN_SAMPLE,
        "most_sampled": [MOST_SAMPLED_ARTICLES, MOST_SAMPLED_TOKENS],
        "lines_shown": REPEATED_LINES_SHOWN,
        "fewest_articles": FEWEST_REPEATS,
        "short_line": SHORT_LINE,
    },
    cost=_cost,
    run=run,
    part_of="words",
)
