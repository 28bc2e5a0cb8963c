"""The candidates stage: each domain's own phrases and case variants, and which are one thing.

One task chooses them from a sample of the text. Others then count them in the whole of it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from xdomain_dask.corpus import aliases, case_variants, text_sample
from xdomain_dask.corpus import phrase_candidates as phrases
from xdomain_dask.corpus.candidate_pool import TRUSTED_TOKENS
from xdomain_dask.corpus.candidate_table import CandidateTable
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import SAMPLED_USES
from xdomain_dask.errors import warn
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods.aliases import ALIKE_WITH_GIVEN_NAME, ALIKE_WITH_TITLE
from xdomain_dask.methods.contexts import CHANNELS, Mentions
from xdomain_dask.methods.ngrams import PrefixTree
from xdomain_dask.methods.spelling import signatures
from xdomain_dask.stages.costs import Cost, Size, Workload
from xdomain_dask.stages.counts import sampling
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.candidates import ANY_CASE, StoredCandidates
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text.blocks import TermBlock, WordBlock
from xdomain_dask.text.codes import Case
from xdomain_dask.text.domains import list_names


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents = build.contents

    def make(name: str) -> None:
        plan = {"built_on": [contents.get(kind, name).checksum for kind in STAGE.needs]}
        build.make("candidates", name, plan, partial(_fill, contents, name))

    build.runner.each(make, contents.snapshot.prepared_domains)


def warn_if_small(build: BuildContext, inputs: BuildInputs) -> None:
    sizes = {name: own["tokens"] for name, own in build.contents.snapshot.domains.items()}
    if small := [f"{name} ({n:,})" for name, n in sizes.items() if n < TRUSTED_TOKENS]:
        warn(
            f"Too few words to trust the counterparts: {list_names(small, 5)}. A domain needs "
            f"{TRUSTED_TOKENS:,}, and does better with a million. Add articles or widen the "
            "periods. Counts and concordances are exact at any size."
        )


def _fill(contents: Contents, name: str, job: Job) -> Json:
    text = TermText.of(contents, name)
    # The longest tasks go first, so that other domains' short ones fill the gaps.
    choose = {"chosen": partial(_choose, contents, name)}
    spans = job.run(choose, scratch=True, priority=text.words.tokens)[0]["shares"]
    chosen = job.writer.so_far(choose)
    counting = {f"rows-{a}-{b}": partial(_count, text, chosen, range(a, b)) for a, b in spans}
    counted = job.prepare(counting)
    shares = chosen, counted, list(counting), len(text.vocabulary)
    parts = {"candidates": partial(_join_counts, contents, name, *shares)}
    return job.run(parts | {c.name: partial(_join_contexts, *shares) for c in CHANNELS})[0]


def _choose(contents: Contents, name: str, part: Part) -> Json:
    """Write all the candidates, and the words of those that have to be counted."""
    table = CandidateTable(Domain(contents, name, None))
    columns = {"uses": table.counts, "case": table.cases, "capitals": table.capitals}
    columns["is_phrase"] = np.array([len(ngram) > 1 for ngram in table.ngrams], bool)
    columns |= {f"signature {n}": bits for n, bits in enumerate(signatures(table.spellings))}
    for column, texts in (("spelling", table.spellings), ("written", table.written)):
        columns[column] = pa.array(
            [None] * table.terms + texts[table.terms :].tolist(), pa.string()
        )
    part.table("chosen", pa.table(columns | aliases.group_candidates(table)))

    counted = np.flatnonzero((table.cases != ANY_CASE) | (np.arange(len(table)) >= table.terms))
    words = np.full((len(counted), text_sample.LONGEST_NAME), -1, np.int32)
    for row, candidate in zip(words, counted.tolist(), strict=True):
        row[: len(table.ngrams[candidate])] = table.ngrams[candidate]
    part.array("counted", counted)
    part.array("words", words)
    # A use that is not sampled still has its place in the postings, at a fifth of the memory.
    uses = table.counts[counted].clip(max=SAMPLED_USES) + table.counts[counted] // 5
    return {"shares": [[share.start, share.stop] for share in sampling.shares_of(uses)]}


def _count(text: TermText, chosen: Artifact, share: range, part: Part) -> None:
    ids, words = (chosen.array(name).read(share.start, share.stop) for name in ("counted", "words"))
    cases, uses = (c.to_numpy()[ids] for c in chosen.table("chosen", ["case", "uses"]).columns)
    finder, chances = _Finder(text, words, cases), sampling.sampling_chances(uses, SAMPLED_USES)
    windows, postings = [], []
    for number in range(len(text)):
        tokens = text.words.block(number)
        block = text.block(number, tokens)
        mentions = Mentions.joined(list(finder.find(block, tokens)))
        articles = block.offsets.searchsorted(mentions.lasts, side="right") - 1
        entries = np.ones(len(articles), np.int32), np.array([articles, mentions.rows], np.int32)
        postings.append(sparse.csr_array(entries, shape=(len(block.offsets) - 1, len(ids))))
        is_drawn = sampling.draws(len(block.words))[mentions.lasts] < chances[mentions.rows]
        windows.append(sampling.windows_in(text, number, block, mentions.where(is_drawn)))
    part.sparse(f"{part.name}/postings", sparse.vstack(postings, "csr").T.tocsr())
    sampling.write_share(part, text, windows, len(ids))


class _Finder:
    """Finds phrases, and words in one letter case. Each has a row of ``words`` and a case."""

    def __init__(self, text: TermText, words: np.ndarray, cases: np.ndarray) -> None:
        self._text, self._tree = text, PrefixTree.of(words)
        # By node and case. The last column serves ANY_CASE, and uses whose case means nothing.
        self._rows = np.full((len(self._tree), len(Case) + 1), -1)
        self._rows[self._tree.find(words), cases] = np.arange(len(words))
        self._has_row = self._rows.max(axis=1, initial=-1) >= 0

    def find(self, block: TermBlock, tokens: WordBlock) -> Iterator[Mentions]:
        yield Mentions(*np.empty((4, 0), int))
        found = self._tree.search(block.words, block.after_break, len(self._text.vocabulary))
        for length, starts, nodes in found:
            if length == 1:
                is_variant = self._has_row[nodes]
                starts, nodes = starts[is_variant], nodes[is_variant]
                beside = tokens.codes[case_variants.places_beside(starts, block.offsets)]
                rows = self._rows[nodes, case_variants.meaningful_cases(beside)]
                mentions = sampling.word_mentions(self._text, block, rows, starts)
            else:
                rows = self._rows[nodes, ANY_CASE]
                mentions = Mentions(rows, starts, starts + length - 1, np.full(len(rows), -1))
            yield mentions.where(rows >= 0)


def _join_counts(
    contents: Contents,
    name: str,
    chosen: Artifact,
    counted: Artifact,
    shares: list[str],
    terms: int,
    part: Part,
) -> Json:
    index, ids = Domain(contents, name, None).index, chosen.array("counted").read()
    table = chosen.table("chosen")
    postings = sampling.read_shares(counted, shares, "postings", index.bounds[-1])
    uses, articles = table["uses"].to_numpy().copy(), np.zeros(len(table), np.int64)
    articles[:terms] = index.articles_with_term
    uses[ids] = postings @ np.ones(postings.shape[1], np.int32)
    articles[ids] = np.diff(postings.indptr)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    StoredCandidates.write_table(part, columns | {"uses": uses, "articles": articles})
    postings = _of_added(postings, chosen, terms)
    StoredCandidates.write_postings(part, postings)
    return {"added": len(table) - terms}


def _join_contexts(
    chosen: Artifact, counted: Artifact, shares: list[str], terms: int, part: Part
) -> None:
    contexts = _of_added(sampling.read_shares(counted, shares, part.name, terms), chosen, terms)
    StoredCandidates.write_contexts(part, part.name, contexts)


def _of_added(rows: sparse.csr_array, chosen: Artifact, terms: int) -> sparse.csr_array:
    """A term that is one case variant was counted too, but keeps the rows that it has."""
    return rows[int(chosen.array("counted").read().searchsorted(terms)) :]


def _cost(work: Workload) -> list[Cost]:
    return list(map(_domain_cost, work.domains))


def _domain_cost(size: Size) -> Cost:
    sampled = min(size.tokens, text_sample.MOST_TOKENS)
    # One word in six or so starts a phrase or is a case variant, and a frequent one is sampled.
    uses = min(size.tokens / 6, 60 * size.terms)
    shares = sampling.count_shares(uses + size.tokens / 30)
    serial = 2.3e-7 * sampled + 1.5e-5 * size.terms
    return Cost(
        tasks=shares + 2 + len(CHANNELS),
        memory=35 * sampled + 800 * size.terms,
        stored=0.3 * size.tokens + 200 * size.terms,
        seconds=serial + 7e-7 * uses + 2.5e-8 * shares * size.tokens,
        serial=serial,
    )


STAGE = Stage(
    name="candidates",
    makes=("candidates",),
    needs=("terms", "contexts", "index"),
    version=1,
    parameters={
        "case variants": [case_variants.LEAST_VARIANT_USES, case_variants.MOST_VARIANT_COSINE],
        "phrases": [phrases.LEAST_PHRASE_USES, phrases.LEAST_NPMI, phrases.FRAGMENT_SHARE],
        "names": [ALIKE_WITH_TITLE, ALIKE_WITH_GIVEN_NAME],
        "sampled tokens": text_sample.MOST_TOKENS,
        "most uses": SAMPLED_USES,
    },
    cost=_cost,
    run=run,
    check=warn_if_small,
    to_lower="terms.max_terms",
)
