"""Why a term is offered as another's counterpart."""

from __future__ import annotations

import json
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.corpus.resolver import NoUsesError
from xdomain_dask.errors import InputError, counted, quoted
from xdomain_dask.ranking.answers import Answers, find_answers
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.ranking.scorer import Scorer
from xdomain_dask.study.terms.counterparts import Request, few_uses, remarks
from xdomain_dask.study.terms.tree_view import cluster_members
from xdomain_dask.study.usage.passages import COLUMNS, find_passages
from xdomain_dask.text.query import has_operators

SHOWN_CONTEXTS = 15
SHOWN_ANCHORS = 8
WIDTH = 100
DEPTH = 100
SUPPORT = ("base_uses", "base_articles", "target_uses", "target_articles")


@dataclass(frozen=True, repr=False)
class Explanation:
    """The evidence for one pair of terms.

    Attributes
    ----------
    rank, score, confidence
        The counterpart's standing among the term's answers, by the default method.
    signals
        What each ``signal`` adds to the score: the column ``adds`` sums to it.
    contexts
        Words that stand by both terms: ``context``, ``position`` (near, before or after), and
        what each ``adds`` to the score.
    anchors
        The anchors closest to both: ``anchor``, ``in_target``, and their cosines with the term
        (``to_term``) and the counterpart (``to_counterpart``).
    cluster
        The terms that the base's hierarchy groups with the term.
    passages
        Both terms in use: ``domain``, article ``id``, ``date``, ``title`` and ``passage``, in
        which ``start`` and ``stop`` bound the term.
    support
        The ``base_uses``, ``base_articles``, ``target_uses`` and ``target_articles`` behind it.
    notes
        Reasons for doubt, and evidence that this study cannot give.
    """

    term: str
    counterpart: str
    base: str
    target: str
    rank: int
    score: float
    confidence: float
    signals: pd.DataFrame
    contexts: pd.DataFrame
    anchors: pd.DataFrame
    cluster: list[str]
    passages: pd.DataFrame
    notes: list[str]
    support: dict[str, int]

    @property
    def support_text(self) -> str:
        own = self.support
        base = f"{counted(own['base_uses'], 'use')} in {counted(own['base_articles'], 'article')}"
        target = f"{own['target_uses']:,} in {own['target_articles']:,}"
        return f"{base} of {self.base}, and {target} of {self.target}"

    @property
    def marked_contexts(self) -> list[str]:
        """The contexts, with ``_`` for the term where their side of it matters: ``_ war``."""
        marks = {"near": "{}", "before": "{} _", "after": "_ {}"}
        return [marks[row.position].format(row.context) for row in self.contexts.itertuples()]

    def to_dict(self) -> dict[str, Any]:
        """The same in JSON types, with each table as a list of rows."""
        return {
            name: json.loads(v.to_json(orient="records")) if isinstance(v, pd.DataFrame) else v
            for name, v in vars(self).items()
        }

    def _repr_html_(self) -> str:
        from xdomain_dask.display.html import render

        return render("explanation", why=self)

    def __repr__(self) -> str:
        signals = (f"{row.signal} {row.adds:+.2f}" for row in self.signals.itertuples())
        lists = {
            "Rests on": self.support_text if self.support else "",
            "Score": ", ".join(signals),
            "Shared contexts": ", ".join(self.marked_contexts),
            "Nearest anchors": ", ".join(self.anchors["anchor"]),
            f"Cluster in {self.base}": ", ".join(self.cluster),
            "Note": " ".join(self.notes),
        }
        lines = [
            f"{self.term} ({self.base}) → {self.counterpart} ({self.target}): rank {self.rank}, "
            f"score {self.score:.2f}, confidence {self.confidence:.2f}",
            *(_wrapped(f"{label}: {text}", 2) for label, text in lists.items() if text),
        ]
        for domain, passages in self.passages.groupby("domain", sort=False):
            lines.append(f"\n  In {domain}:")
            for row in passages.fillna({"date": "undated"}).itertuples():
                lines.append(_wrapped(f"{row.date} [{row.id}] {row.passage}", 4))
        return "\n".join(lines)


def explain(
    ranker: Ranker,
    asked: ResolvedQuery,
    counterpart: str | None,
    request: Request,
    *,
    passages: int,
) -> Explanation:
    base, target = ranker.base, ranker.target
    scorer = Scorer(ranker, asked, exclude_self=request.exclude_self)
    answers, place = _standing(scorer, counterpart, request)
    candidate, confidence = answers.found[place], float(answers.confidence[place])
    name = answers.spellings(candidate)[0]
    # The contexts are those of the variant that earned the score, and the passages show any.
    scored, other = (
        _as_asked(scorer, name if candidate.phrase else entry, request)
        for entry in (candidate.entry, candidate.head)
    )
    notes = [
        *remarks(ranker, asked, confidence),
        few_uses(other.support and other.support[0], target),
    ]

    contexts = pd.DataFrame(columns=["context", "position", "adds"])
    shown, support = pd.DataFrame(columns=COLUMNS), {}
    if asked.support and other.support:
        ids, positions, adds = scorer.shared_contexts(scored.contexts, SHOWN_CONTEXTS)
        written = target.vocabulary.written[ids]
        contexts = pd.DataFrame({"context": written, "position": positions, "adds": adds})
        words = target.vocabulary.terms[ids].tolist()
        sides = (find_passages(side, k=passages, contexts=words) for side in (asked, other))
        shown = pd.concat(sides, ignore_index=True)
        support = dict(zip(SUPPORT, [*asked.support, *other.support], strict=True))
    else:
        notes.append("A study of imported vectors has no contexts or passages to show.")
    return Explanation(
        term=asked.written,
        counterpart=name,
        base=base.name,
        target=target.name,
        rank=place + 1,
        score=candidate.score,
        confidence=confidence,
        signals=pd.DataFrame(answers.signals(candidate).items(), columns=["signal", "adds"]),
        contexts=contexts,
        anchors=_nearest_anchors(ranker, asked, other),
        cluster=[] if asked.stored is None else cluster_members(base, asked.stored),
        passages=shown,
        notes=list(filter(None, notes)),
        support=support,
    )


def _standing(scorer: Scorer, counterpart: str | None, request: Request) -> tuple[Answers, int]:
    """Answers that hold the counterpart, under any of its names, and its place among them."""
    target, entries = scorer.ranker.target, scorer.entries
    rank = partial(find_answers, scorer, filters=request.target)
    answers = rank(DEPTH)
    if counterpart is None:
        return answers, 0
    for place, candidate in enumerate(answers.found):
        if counterpart in answers.spellings(candidate):
            return answers, place
    other = ResolvedQuery(target, counterpart, request.target)
    if other.entry is None and not (entries.aliases and not has_operators(other.query)):
        raise InputError(f"The counterpart must be one term, not {quoted(counterpart)}.")
    head = -1 if other.entry is None else entries.heads[other.entry]
    spelling = other.spellings[0] if other.entry is None else ""
    for depth in (DEPTH, len(entries.heads) + DEPTH):
        answers = rank(depth, also=spelling)
        for place, candidate in enumerate(answers.found):
            if candidate.head == head and (
                not candidate.phrase or candidate.phrase.spelling == spelling
            ):
                return answers, place
    raise InputError(f"{quoted(counterpart)} is the query itself, which exclude_self leaves out.")


def _as_asked(scorer: Scorer, answer: int | str, request: Request) -> ResolvedQuery:
    target, entries = scorer.ranker.target, scorer.entries
    if isinstance(answer, str):
        return ResolvedQuery(target, answer, request.target)
    reading = entries.reading(answer)
    spelling = target.vocabulary.terms[reading.term if reading else answer]
    with suppress(NoUsesError):  # The filters may leave only another of the thing's variants.
        return ResolvedQuery(target, spelling, request.target, reading=reading)
    return ResolvedQuery(target, spelling, reading=reading)


def _nearest_anchors(ranker: Ranker, asked: ResolvedQuery, other: ResolvedQuery) -> pd.DataFrame:
    base, target = ranker.base, ranker.target
    anchors = ranker.mapping.anchors
    ours, theirs = anchors[(anchors[:, 0] != asked.stored) & (anchors[:, 1] != other.stored)].T
    to_term = base.space[ours] @ asked.vector
    to_counterpart = target.space[theirs] @ other.vector
    nearest = np.argsort(-np.minimum(to_term, to_counterpart), kind="stable")[:SHOWN_ANCHORS]
    return pd.DataFrame(
        {
            "anchor": base.vocabulary.written[ours[nearest]],
            "in_target": target.vocabulary.written[theirs[nearest]],
            "to_term": to_term[nearest].astype(float),
            "to_counterpart": to_counterpart[nearest].astype(float),
        }
    )


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=" " * indent, subsequent_indent=" " * (indent + 2)
    )
