"""Why a term is offered as another's counterpart."""

from __future__ import annotations

import json
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.errors import InputError, counted, quoted
from xdomain_dask.methods.contexts import CHANNELS
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.ranking.candidates import Candidates
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import Ranking
from xdomain_dask.store.kinds.candidates import ANY_CASE
from xdomain_dask.study.terms.counterparts import Request, few_uses, remarks
from xdomain_dask.study.terms.tree_view import cluster_members
from xdomain_dask.study.usage.passages import COLUMNS, passages_of
from xdomain_dask.text.grammar import literal

SHOWN_CONTEXTS = 15
SHOWN_ANCHORS = 8
LINE_WIDTH = 100
SEARCHED_ANSWERS = 100
SUPPORT = ("base_uses", "base_articles", "target_uses", "target_articles")


@dataclass(frozen=True, repr=False)
class Explanation:
    """The evidence for one pair of terms.

    Attributes
    ----------
    rank, score, confidence
        The counterpart's standing among the term's answers, by the default method.
    signals
        What each ``signal`` adds to the score: the column ``adds`` sums to it. ``share`` is that
        amount against all the signals' amounts, for and against.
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
    missing_signals
        Those that the score lacks because the build is not finished, such as ``map``.
    base_query, base_match_case, target_query, target_match_case
        What a concordance needs to list the term's uses, and those of all the answer's variants.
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
    missing_signals: list[str]
    base_query: str
    base_match_case: bool
    target_query: str
    target_match_case: bool

    @property
    def context_window(self) -> int:
        """How many words away a context that is ``near`` may stand."""
        return max(distance for channel in CHANNELS for distance in channel.distances)

    @property
    def support_text(self) -> str:
        uses, articles, target_uses, target_articles = (self.support[name] for name in SUPPORT)
        base = f"{counted(uses, 'use')} in {counted(articles, 'article')} of {self.base}"
        return f"{base}, and {target_uses:,} in {target_articles:,} of {self.target}"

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
        signals = (
            f"{row.signal} {row.adds:+.2f} ({abs(row.share):.0%})"
            for row in self.signals.itertuples()
        )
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
    pair: DomainPair,
    query: ResolvedQuery,
    counterpart: str | None,
    request: Request,
    *,
    passages: int,
) -> Explanation:
    base, target = pair.base, pair.target
    ranking, row = _find_row(pair, query, counterpart, request)
    candidates, answers, names = ranking.candidates, ranking.answers, ranking.spellings(row)
    # The contexts are those of the variant that earned the score, and the passages show any.
    scored, canonical = int(answers.ids[row]), int(ranking.canonical_ids[row])
    adds = np.array([values[row] for values in answers.signals.values()], float)
    signals = {"signal": list(answers.signals), "adds": adds, "share": adds / np.abs(adds).sum()}
    confidence = float(ranking.confidence[row])
    notes = remarks(pair, query, confidence)
    if "encoder" in answers.signals:
        notes.append(
            f"The encoder adds {answers.signals['encoder'][row]:+.2f} to the score. That is what "
            "a pretrained model knows today, and no evidence from the archive."
        )

    contexts = pd.DataFrame(columns=["context", "position", "adds"])
    shown, support = pd.DataFrame(columns=COLUMNS), {}
    if query.support:
        counted_contexts = candidates.contexts(scored)
        ids, positions, amounts = candidates.mapped.shared_contexts(
            counted_contexts, SHOWN_CONTEXTS
        )
        written, words = target.vocabulary.written[ids], target.vocabulary.terms[ids].tolist()
        contexts = pd.DataFrame({"context": written, "position": positions, "adds": amounts})
        sides = (base, query.uses), (target, ranking.occurrences(row))
        shown = pd.concat(
            [passages_of(*side, k=passages, contexts=words) for side in sides], ignore_index=True
        )
        _, uses, articles = (int(figures[row]) for figures in ranking.support())
        support = dict(zip(SUPPORT, [*query.support, uses, articles], strict=True))
        notes.append(few_uses(uses, target))
    else:
        notes.append("A study of imported vectors has no contexts or passages to show.")
    term = base.find(query.text)
    return Explanation(
        term=query.written,
        counterpart=names[0],
        base=base.name,
        target=target.name,
        rank=row + 1,
        score=float(answers.scores[row]),
        confidence=confidence,
        signals=pd.DataFrame(signals),
        contexts=contexts,
        anchors=_nearest_anchors(candidates, canonical),
        cluster=cluster_members(base, term) if term is not None and pair.has_map else [],
        passages=shown,
        notes=list(filter(None, notes)),
        support=support,
        missing_signals=pair.missing_signals,
        base_query=query.text if query.case == ANY_CASE else literal(query.written),
        base_match_case=query.filters.match_case or query.case != ANY_CASE,
        target_query=ranking.query_for(row),
        target_match_case=ranking.is_case_variant(row),
    )


def _find_row(
    pair: DomainPair, query: ResolvedQuery, counterpart: str | None, request: Request
) -> tuple[Ranking, int]:
    """A ranking that holds the counterpart, under any of its names, and its row there."""
    ranking = replace(request, k=1 if counterpart is None else SEARCHED_ANSWERS).rank(pair, query)
    for row in range(len(ranking)):
        if counterpart in (None, *ranking.spellings(row)):
            return ranking, row
    other = ResolvedQuery(pair.target, counterpart, request.target)
    if other.candidate is None and not (ranking.has_aliases and other.spelling):
        raise InputError(f"The counterpart must be one term, not {quoted(counterpart)}.")
    phrase = other.spelling if other.candidate is None else ""
    for k in (SEARCHED_ANSWERS, len(other.pool) + SEARCHED_ANSWERS):
        ranking = replace(request, k=k).rank(pair, query, also=phrase)
        candidates = ranking.candidates
        wanted = candidates.id_of_phrase(phrase) if phrase else other.candidate
        assert wanted is not None
        is_wanted = ranking.answers.group_ids == candidates.group_ids([wanted])[0]
        if is_wanted.any():
            return ranking, int(is_wanted.argmax())
    raise InputError(f"{quoted(counterpart)} is the query itself, which exclude_self leaves out.")


def _nearest_anchors(candidates: Candidates, counterpart: int) -> pd.DataFrame:
    pair, query = candidates.pair, candidates.query
    if not pair.has_map:
        return pd.DataFrame(columns=["anchor", "in_target", "to_term", "to_counterpart"])
    vector = candidates.vectors(np.array([counterpart]))[0]
    base, target, anchors = pair.base, pair.target, pair.mapping.anchors
    in_base, in_target = anchors[(anchors != [query.candidate, counterpart]).all(axis=1)].T
    to_term, to_counterpart = base.space[in_base] @ query.vector, target.space[in_target] @ vector
    nearest = top_k(np.minimum(to_term, to_counterpart), SHOWN_ANCHORS)
    return pd.DataFrame(
        {
            "anchor": base.vocabulary.written[in_base[nearest]],
            "in_target": target.vocabulary.written[in_target[nearest]],
            "to_term": to_term[nearest].astype(float),
            "to_counterpart": to_counterpart[nearest].astype(float),
        }
    )


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(
        text, LINE_WIDTH, initial_indent=" " * indent, subsequent_indent=" " * (indent + 2)
    )
