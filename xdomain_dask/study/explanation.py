"""Why a term is offered as another's counterpart."""

from __future__ import annotations

import json
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from xdomain_dask.study.passages import COLUMNS, find_passages
from xdomain_dask.study.tree_view import cluster_members

if TYPE_CHECKING:
    from xdomain_dask.study.bridge import Bridge

SHOWN_CONTEXTS = 15
SHOWN_ANCHORS = 8
WIDTH = 100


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
        from xdomain_dask.study.html import render

        return render("explanation", why=self)

    def __repr__(self) -> str:
        signals = (f"{row.signal} {row.adds:+.2f}" for row in self.signals.itertuples())
        lists = {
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


def explain(bridge: Bridge, term: str, counterpart: str, *, passages: int) -> Explanation:
    base, target, ranker = bridge.source, bridge.destination, bridge.ranker
    query, answer = base.id_of(term), target.id_of(counterpart)
    rank, score, confidence = ranker.standing(query, answer)
    notes = [note] if (note := ranker.doubt(query, confidence)) else []

    contexts = pd.DataFrame(columns=["context", "position", "adds"])
    found = pd.DataFrame(columns=COLUMNS)
    if base.has_text:
        ids, positions, adds = ranker.shared_contexts(query, answer, SHOWN_CONTEXTS)
        written = target.vocabulary.written[ids]
        contexts = pd.DataFrame({"context": written, "position": positions, "adds": adds})
        words = target.vocabulary.terms[ids].tolist()
        sides = (base, query), (target, answer)
        found = pd.concat(
            [find_passages(*side, k=passages, contexts=words) for side in sides], ignore_index=True
        )
    else:
        notes.append("A study of imported vectors has no contexts or passages to show.")
    return Explanation(
        term=base.vocabulary.written[query],
        counterpart=target.vocabulary.written[answer],
        base=base.name,
        target=target.name,
        rank=rank,
        score=score,
        confidence=confidence,
        signals=pd.DataFrame(
            [(name, float(values[answer])) for name, values in ranker.signals(query).items()],
            columns=["signal", "adds"],
        ),
        contexts=contexts,
        anchors=_nearest_anchors(bridge, query, answer),
        cluster=cluster_members(base, query),
        passages=found,
        notes=notes,
    )


def _nearest_anchors(bridge: Bridge, query: int, answer: int) -> pd.DataFrame:
    base, target = bridge.source, bridge.destination
    anchors = bridge.mapping.anchors
    ours, theirs = anchors[(anchors[:, 0] != query) & (anchors[:, 1] != answer)].T
    to_term = base.space[ours] @ base.space[query]
    to_counterpart = target.space[theirs] @ target.space[answer]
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
