"""The terms stage: where phrases occur in a domain, and its vocabulary of words and phrases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.config import TermSettings
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.phrases import read_phrases
from xdomain_dask.store.kinds.repeats import Repeats
from xdomain_dask.store.kinds.terms import TermText, Vocabulary
from xdomain_dask.store.kinds.words import WordText, block_spans
from xdomain_dask.store.writer import Part
from xdomain_dask.text.codes import Case
from xdomain_dask.text.phrases import MOST_WORD_IDS, PHRASE_WORDS, PhraseFinder
from xdomain_dask.text.tokens import POSSESSIVE


@dataclass(frozen=True)
class _Choice:
    """How a domain's terms are chosen: by the settings, or as those that have ``kept`` vectors."""

    settings: TermSettings
    kept: Callable[[], Sequence[str]] | None = None
    only_used: bool = False

    def words_of(self, words: Artifact) -> pd.DataFrame:
        """The start of the lexicon that holds every word that may be a term."""
        table = WordText(words).lexicon()
        if self.kept:
            return table[:MOST_WORD_IDS].to_pandas()
        frequent = np.count_nonzero(table["count"].to_numpy() >= self.settings.min_count)
        return table[: min(frequent, self.settings.max_terms)].to_pandas()

    def terms_among(self, candidates: pd.DataFrame) -> pd.DataFrame:
        """The terms, indexed by their rows in ``candidates`` or by -1."""
        if not self.kept:
            terms = candidates[candidates["count"] >= self.settings.min_count]
            return _by_count(terms)[: self.settings.max_terms]
        terms = pd.DataFrame({"word": pd.Series(self.kept(), dtype=str)})
        terms = terms.merge(candidates.reset_index(names="row"), how="left", on="word")
        terms = terms.fillna({"row": -1, "count": 0, "capitals": 0, "written": terms["word"]})
        terms = terms.astype({"row": int}).set_index("row")
        return _by_count(terms[terms["count"] > 0]) if self.only_used else terms


def _by_count(terms: pd.DataFrame) -> pd.DataFrame:
    return terms.sort_values(["count", "word"], ascending=[False, True])


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings, trained = inputs.settings.terms, inputs.trained
    phrases = build.contents.get("phrases") if build.contents.has("phrases") else None

    def make(domain: str) -> None:
        words = build.contents.get("words", domain)
        plan = {
            "words": words.checksum,
            "phrases": phrases and phrases.info["digest"],
            "settings": asdict(settings),
        }
        repeats = None
        if build.contents.snapshot.domains[domain].get("repeated_tokens"):
            repeats = build.contents.get("repeats", domain)
            plan["without"] = repeats.checksum
        # A vocabulary that was kept for its vectors serves later builds too, until they retrain.
        kept_plan, choice = (
            plan | {"kept_for": inputs.settings.embeddings.recipe},
            _Choice(settings),
        )
        if trained and trained.must_keep(domain, build.folder_for("terms", domain, plan)):
            plan, choice = kept_plan, _Choice(settings, trained.terms[domain], inputs.replace)
        elif not inputs.refresh_phrases and build.find("terms", domain, kept_plan):
            plan = kept_plan
        terms = build.make("terms", domain, plan, partial(_fill, words, phrases, repeats, choice))
        build.contents.snapshot.domains[domain]["terms"] = terms.info["terms"]

    build.runner.each(make, build.contents.snapshot.domains)


def _fill(
    words: Artifact, phrases: Artifact | None, repeats: Artifact | None, choice: _Choice, job: Job
) -> Json:
    marking = {
        f"cases-{span.start}": partial(_mark_phrases, words, phrases, repeats, choice, span)
        for span in block_spans(len(WordText(words)))
    }
    # The largest domain goes first, so that the others' tasks run while its vocabulary is written.
    priority = WordText(words).tokens
    job.run(marking, priority=priority)
    marked = job.writer.so_far(marking)
    write = partial(_write_vocabulary, words, phrases, choice, marked, bool(repeats))
    info = job.run({"vocabulary": write}, priority=priority)[0]
    return info | {"has_gaps": True} if repeats else info


def _mark_phrases(
    words: Artifact,
    phrases: Artifact | None,
    repeats: Artifact | None,
    choice: _Choice,
    span: range,
    part: Part,
) -> None:
    """Write each block's occurrences, and how often each word of a phrase has each case."""
    listed = read_phrases(phrases)
    frequent = choice.words_of(words)["word"].tolist()
    finder = PhraseFinder(listed, frequent)
    left_out = np.zeros(len(frequent), np.int64)
    uses = np.zeros(len(listed) * PHRASE_WORDS * len(Case), np.int64)
    for number in span:
        block = WordText(words).block(number)
        starts, lengths, numbers = finder.find(block)
        if repeats:
            TermText.write_gaps(part, number, gaps := Repeats(repeats).tokens(number))
            left_out += np.bincount(block.ids[gaps], minlength=len(frequent))[: len(frequent)]
            is_whole = np.searchsorted(gaps, starts) == np.searchsorted(gaps, starts + lengths)
            starts, lengths, numbers = starts[is_whole], lengths[is_whole], numbers[is_whole]
        TermText.write_phrases(part, number, starts, lengths, numbers)
        block_cases = block.cases
        for slot in range(PHRASE_WORDS):
            long_enough = lengths > slot
            cells = (numbers[long_enough] * PHRASE_WORDS + slot) * len(Case)
            np.add.at(uses, cells + block_cases[starts[long_enough] + slot], 1)
    part.table(part.name, pa.table({"uses": uses}))
    if repeats:
        part.table(f"{part.name}.left-out", pa.table({"uses": left_out}))


def _write_vocabulary(
    source: Artifact,
    phrases: Artifact | None,
    choice: _Choice,
    marked: Artifact,
    has_gaps: bool,
    part: Part,
) -> Json:
    words = choice.words_of(source)
    for name in marked.manifest["parts"] if has_gaps else ():
        words["count"] -= marked.table(f"{name}.left-out")["uses"].to_numpy()
    uses = [marked.table(name)["uses"].to_numpy() for name in marked.manifest["parts"]]
    cases = np.sum(uses, axis=0).reshape(-1, PHRASE_WORDS, len(Case))
    candidates = pd.concat(
        [words, _describe_phrases(read_phrases(phrases), cases, words)], ignore_index=True
    )
    terms = choice.terms_among(candidates)
    ids = np.full(len(candidates) + 1, -1, np.int32)  # The last serves terms that are no candidate.
    ids[terms.index] = np.arange(len(terms))
    TermText.write_ids(part, ids[: len(words)], ids[len(words) : -1])
    Vocabulary.write(
        part,
        terms["word"].tolist(),
        written=terms["written"].tolist(),
        counts=terms["count"].to_numpy(),
        capitals=terms["capitals"].to_numpy(),
    )
    return {"terms": len(terms), "tokens": WordText(source).tokens}


def _describe_phrases(
    phrases: list[str], cases: NDArray[np.int64], words: pd.DataFrame
) -> pd.DataFrame:
    usual = dict(zip(words["word"].tolist(), words["written"].tolist(), strict=True))

    def spell(word: str, case: int) -> str:
        written = usual.get(word, word)
        return (written.lower(), written.capitalize(), written.upper(), written)[case]

    counts = cases[:, 0].sum(axis=1)
    last = cases[np.arange(len(phrases)), [phrase.count(" ") for phrase in phrases]]
    usual_cases = cases.argmax(axis=2).tolist()
    return pd.DataFrame(
        {
            "word": pd.Series(phrases, dtype=str),
            "written": pd.Series(
                [
                    " ".join(map(spell, phrase.split(" "), case))
                    .replace(f" {POSSESSIVE}", POSSESSIVE)
                    .replace("' ", "'")
                    for phrase, case in zip(phrases, usual_cases, strict=True)
                ],
                dtype=str,
            ),
            "count": counts,
            "capitals": 1 - last[:, Case.LOWER] / np.maximum(counts, 1),
        }
    )


def _cost(work: Workload) -> list[Cost]:
    return [
        text_pass(s, s.spans(4) + 1, memory=2, stored=0.3, ns=25, ns_a_word=350)
        for s in work.domains
    ]


STAGE = Stage(
    name="terms",
    makes=("terms",),
    needs=("words", "repeats", "phrases"),
    settings=("terms",),
    version=2,
    parameters={"phrase_words": PHRASE_WORDS},
    cost=_cost,
    run=run,
)
