"""The duplicates stage: groups of articles, from any domains, that share most of their text.

Articles are numbered through the whole study here, domain after domain.
"""

from __future__ import annotations

from bisect import bisect_right
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods import minhash
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.catalog import Catalog
from xdomain_dask.store.kinds.duplicates import write_duplicates
from xdomain_dask.store.kinds.positions import Positions
from xdomain_dask.store.kinds.words import WordText, block_spans
from xdomain_dask.store.writer import Part
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.encoding import distinct

# Two scans of one page stay above this, and two notices from one template mostly stay below.
LEAST_RESEMBLANCE = 0.6
# Comparing this many pairs takes a few seconds.
PAIRS_A_TASK = 5000


class _Source(NamedTuple):
    """One domain. ``first`` is the study-wide number of its first article."""

    name: str
    first: int
    catalog: Artifact
    words: Artifact
    positions: Artifact


def run(build: BuildContext, inputs: BuildInputs) -> None:
    sources, first = [], 0
    for name in sorted(build.contents.snapshot.domains):
        catalog, words, positions = (build.contents.get(kind, name) for kind in STAGE.needs)
        sources.append(_Source(name, first, catalog, words, positions))
        first += catalog.info["articles"]
    plan = {source.name: [source.catalog.checksum, source.words.checksum] for source in sources}
    build.make("duplicates", "", {"domains": plan}, partial(_fill, sources))


def _fill(sources: list[_Source], job: Job) -> Json:
    sketching = {
        f"sketches-{number}-{span.start}": partial(_write_sketches, source.words, span)
        for number, source in enumerate(sources)
        for span in block_spans(len(WordText(source.words)), tasks=1)
    }
    sketches = job.prepare(sketching)
    candidates = job.prepare({"candidates": partial(_write_candidates, sketches, list(sketching))})
    # One task at least, so that there is always an array of pairs.
    starts = range(0, candidates.part_info("candidates")["pairs"] or 1, PAIRS_A_TASK)
    compare = partial(_write_matches, sources, candidates)
    matches = job.prepare({f"matches-{start}": partial(compare, start) for start in starts})
    return job.one("members", partial(_write_groups, sources, matches))


def _word_hashes(words: Artifact) -> NDArray[np.uint64]:
    """By word id. Hashes of the spellings compare across domains, as ids do not."""
    spellings = WordText(words).lexicon(["word"])[0].cast(pa.large_binary()).to_pylist()
    return np.fromiter(map(xxhash.xxh3_64_intdigest, spellings), np.uint64, len(spellings))


def _write_sketches(words: Artifact, span: range, part: Part) -> None:
    hashes, blocks = _word_hashes(words), map(WordText(words).block, span)
    sketches = [minhash.sketch(hashes.take(block.ids), block.offsets) for block in blocks]
    part.array(part.name, np.concatenate(sketches))


def _write_candidates(sketches: Artifact, names: list[str], part: Part) -> Json:
    rows = np.concatenate([sketches.array(name).read() for name in names])
    pairs = minhash.candidate_pairs(rows, LEAST_RESEMBLANCE)
    part.table("candidates", pa.table({"one": pairs[:, 0], "other": pairs[:, 1]}))
    return {"pairs": len(pairs)}


def _write_matches(sources: list[_Source], candidates: Artifact, start: int, part: Part) -> None:
    """Keep the pairs whose whole texts resemble each other, so that no estimate decides."""
    firsts = [source.first for source in sources]

    @cache
    def open_domain(number: int) -> tuple[Positions, NDArray[np.uint64]]:
        index = Positions(sources[number].positions)
        return index, _word_hashes(sources[number].words)[index.ids.read()]

    @lru_cache(maxsize=16)
    def shingles(article: int) -> NDArray[np.uint64]:
        number = bisect_right(firsts, article) - 1
        index, hashes = open_domain(number)
        words = hashes[number_of(index.article_codes(article - firsts[number]))]
        return distinct(minhash.shingles(words))

    pairs = candidates.table("candidates").slice(start, PAIRS_A_TASK)
    is_match = [
        minhash.resemblance(shingles(pair["one"]), shingles(pair["other"])) >= LEAST_RESEMBLANCE
        for pair in pairs.to_pylist()
    ]
    part.table(part.name, pairs.filter(pa.array(is_match, pa.bool_())))


def _write_groups(sources: list[_Source], matches: Artifact, part: Part) -> Json:
    pairs = pa.concat_tables(map(matches.table, matches.manifest["parts"]))
    articles, ends = np.unique([column.to_numpy() for column in pairs.columns], return_inverse=True)
    ones, others = ends.reshape(2, -1)
    components = minhash.components(ones, others, len(articles))

    headings = []
    bounds = articles.searchsorted([source.first for source in sources[1:]])
    for source, numbers in zip(sources, np.split(articles, bounds), strict=True):
        positions = numbers - source.first
        table = Catalog(source.catalog).headings.select(["id", "date"]).take(positions)
        table = table.append_column("domain", pa.repeat(source.name, len(table)))
        headings.append(table.append_column("position", pa.array(positions)))
    members = pa.concat_tables(headings).append_column("group", pa.array(components))
    # The sort is stable, and puts undated articles last.
    members = members.sort_by([("group", "ascending"), ("date", "ascending")])
    groups = members["group"].to_numpy()
    ranks = np.arange(len(groups)) - groups.searchsorted(groups)
    write_duplicates(part, members.drop_columns("date").append_column("rank", pa.array(ranks)))
    return {"groups": int((ranks == 0).sum()), "copies": int((ranks > 0).sum())}


def _cost(work: Workload) -> list[Cost]:
    sketching = [
        text_pass(s, s.spans(1), memory=2, stored=0, ns=14, ns_a_word=120) for s in work.domains
    ]
    # One task holds every article's sketch. A news article has about 600 words.
    articles = sum(size.tokens for size in work.domains) / 600
    return [*sketching, Cost(3, 550 * articles, 0, 5e-6 * articles, 5e-6 * articles)]


STAGE = Stage(
    name="duplicates",
    makes=("duplicates",),
    needs=("catalog", "words", "positions"),
    version=1,
    parameters={
        "least_resemblance": LEAST_RESEMBLANCE,
        "shingle_words": minhash.SHINGLE_WORDS,
        "bins": [minhash.BINS, minhash.BAND_BINS],
        "estimate_margin": minhash.ESTIMATE_MARGIN,
    },
    cost=_cost,
    run=run,
    part_of="words",
)
