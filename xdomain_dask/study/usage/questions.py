"""The questions that a study answers from its text alone, with no training."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from xdomain_dask.checks import check_count
from xdomain_dask.corpus import resolver
from xdomain_dask.display.exports import with_total
from xdomain_dask.errors import InputError, SettingsError, UnknownNameError, quoted, warn
from xdomain_dask.study.domains import Scope, StudyDomains
from xdomain_dask.study.subcorpus import Subcorpus, narrow_both
from xdomain_dask.study.usage import concordance, frequency, overview, wordlists
from xdomain_dask.study.usage.collocates import CollocateQuestion, check_window
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.filters import Filters, as_list
from xdomain_dask.text.grammar import as_typed, check_query

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Queries = str | Iterable[str]


class CorpusQuestions(StudyDomains):
    """The part of :class:`Study` that works from ``build --until words`` on."""

    def fields(self, domain: Scope = None) -> pd.DataFrame:
        """What ``where``, ``per`` and ``fields`` can name.

        Returns
        -------
        DataFrame
            Each ``field``, its numbers of ``articles`` and ``values``, and the ``commonest``.
        """
        return overview.list_fields(self.subcorpus(domain).searched)

    def suggest(self, start: str, domain: Scope = None, k: int = 10) -> list[str]:
        """The ``k`` most frequent terms that start with ``start``; words, in an untrained study."""
        check_count(k)
        is_named = isinstance(domain, str | int | None) and self.has_counterparts
        names = as_list(domain) or self.domains if is_named else self.subcorpus(domain).domains
        return overview.complete([*map(self._domain, names)], check_query(start), k)

    def frequency(
        self,
        queries: Queries,
        per: str = "domain",
        domain: Scope = None,
        *,
        by: str | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """How often each query is used, in each group of articles.

        ``per`` is ``"domain"``, ``"day"``, ``"month"``, ``"year"``, ``"decade"``, a field or
        ``"turn_speaker"``. ``by`` is another name for it.

        Returns
        -------
        DataFrame
            ``query``, ``group``, ``uses``, the ``articles`` that have one, and the uses
            ``per_million`` of the group's ``words``, with a 95% interval from ``per_million_low``
            to ``per_million_high``.
        """
        if by is not None and per != "domain":
            raise SettingsError("per and by mean the same. Give one of them.")
        if not (listed := [queries] if queries is None else as_list(queries)):
            raise InputError("The list of queries is empty. Give at least one.")
        listed = [as_typed(query) if isinstance(query, str) else query for query in listed]
        scope, part, chosen = self._narrow(domain, filters)
        table = frequency.count_uses(part, listed, by or per, chosen.of_uses)
        query = listed[0] if isinstance(queries, str) else listed
        return scope.cite(table, "frequency", chosen, query=query, per=by or per)

    def plot_frequency(
        self, queries: Queries, per: str = "year", domain: Scope = None, **filters: Any
    ) -> Figure:
        """A picture of :meth:`frequency` with its intervals: lines over time, and else bars."""
        from xdomain_dask.display.plots.frequency import draw_frequency

        per = filters.pop("by", per)
        return draw_frequency(self.frequency(queries, per, domain, **filters), per)

    def concordance(
        self,
        query: str,
        domain: Scope = None,
        k: int | None = 50,
        sort: str = "date",
        *,
        width: int = 60,
        fields: str | Sequence[str] = (),
        offset: int = 0,
        sample: int | None = None,
        seed: int = 0,
        offsets: bool = False,
        **filters: Any,
    ) -> pd.DataFrame:
        """The first ``k`` uses by ``"date"``, or by the words to the ``"left"`` or ``"right"``.

        ``"random"`` gives a seeded sample of all the uses, in order of date. ``k=None`` gives all.
        :meth:`iter_concordance` explains the other arguments.

        Returns
        -------
        DataFrame
            ``domain``, ``id``, ``date``, ``title``, and the ``match`` with the text ``before`` and
            ``after`` it. If the study has near-duplicates, those of one text share a
            ``duplicate_group``. ``attrs`` counts all the ``uses`` and their ``articles``.
        """
        filters |= {"width": width, "fields": fields, "offsets": offsets}
        filters |= {"offset": offset, "sample": sample, "seed": seed}
        first, *others = self.iter_concordance(query, domain, k, sort, **filters)
        return with_total(pd.concat([first, *others]), first.attrs["total"]) if others else first

    def iter_concordance(
        self,
        query: str,
        domain: Scope = None,
        k: int | None = None,
        sort: str = "date",
        *,
        width: int = 60,
        fields: str | Sequence[str] = (),
        offset: int = 0,
        sample: int | None = None,
        seed: int = 0,
        offsets: bool = False,
        **filters: Any,
    ) -> Iterator[pd.DataFrame]:
        """All the lines of :meth:`concordance`, a thousand at a time. ``xd.save`` takes them so.

        Parameters
        ----------
        width
            The most characters on each side of the match.
        fields
            Further columns: any of the articles' fields, and ``"turn_speaker"``.
        offset
            Skip so many lines, for a later page.
        sample, seed
            Sort only so many uses, drawn at random. The same seed draws the same ones.
        offsets
            Add the ``start`` and ``stop`` of the match in the article's text.
        """
        order = concordance.LineOrder(sort, k, offset, sample, seed)
        scope, part, chosen = self._narrow(domain, filters)
        lines = concordance.Concordance(part, check_query(query), chosen.of_uses, order)
        batches = lines.batches(width, as_list(fields), offsets)
        if not lines.uses:
            diagnosis = part.why_no_uses(query, chosen)
            if chosen and not diagnosis.is_absent:
                raise diagnosis.as_error()
            warn(diagnosis.message, suggestions=diagnosis.suggestions, stacklevel=3)
        attrs = {"total": lines.uses, "uses": lines.uses, "articles": lines.articles}
        asked: dict[str, Any] = {
            "query": query,
            "sort": sort,
            "sample": sample,
            "offset": offset or None,
        }
        asked |= {"seed": seed} if order.is_drawn else {}
        first = next(batches)
        first.attrs |= attrs | part.remarks(query, chosen.of_uses)
        return concordance.with_attrs_of(scope.cite(first, "concordance", chosen, **asked), batches)

    def wordlist(
        self, domain: Scope = None, k: int = 100, n: int = 1, **filters: Any
    ) -> pd.DataFrame:
        """The ``k`` commonest words, or runs of ``n`` words with no punctuation between them.

        Returns
        -------
        DataFrame
            Each ``term`` in lower case, its ``uses``, their ``articles``, and its ``dispersion``:
            from near 0 if a small part of the text has all the uses, to 1 if they spread evenly.
        """
        check_count(k)
        scope, part, chosen = self._narrow(domain, filters, of_uses=False)
        table = wordlists.list_words(part.required().selections, k, n)
        table.attrs |= part.remarks()
        return scope.cite(table, "wordlist", chosen, n=n)

    def keywords(
        self, focus: Scope = None, reference: Scope = None, k: int = 50, n: int = 1, **filters: Any
    ) -> pd.DataFrame:
        """The words, or runs of ``n`` words, that ``focus`` uses far more than ``reference``.

        The reference is the rest of the study unless you give one. The filters hold for both. A
        term is left out if one article supplies most of what makes it a keyword.

        Returns
        -------
        DataFrame
            Each ``term`` by falling ``g2`` (log-likelihood), with its ``log_ratio``,
            ``focus_uses``, ``reference_uses``, ``focus_articles`` and ``reference_articles``.
        """
        check_count(k)
        scope, part, chosen = self._narrow(focus, filters, of_uses=False)
        other = self.subcorpus(reference).narrowed(chosen).required()
        others = other.selections if reference is not None else other.without(part)
        if not any(selection.words for selection in others):
            raise SettingsError(
                "The focus leaves nothing of the study to compare it with. Choose a part of the "
                "study as the focus, or give a reference."
            )
        table = wordlists.find_keywords(part.required().selections, others, k, n)
        table.attrs |= part.remarks()
        table.attrs["notes"] += [] if reference is None else other.remarks()["notes"]
        name = "the rest of the study" if reference is None else str(self.subcorpus(reference))
        return scope.cite(table, "keywords", chosen, scope_as="focus", reference=name, n=n)

    def collocates(
        self,
        query: str,
        domain: Scope = None,
        versus: Scope = None,
        k: int = 20,
        *,
        window: int | tuple[int, int] = (5, 5),
        measure: str = "logdice",
        min_uses: int | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """The words most tied to the query, within a ``window`` to its left and its right.

        ``measure`` is ``"logdice"``, ``"pmi"``, ``"g2"`` or ``"t"``. A word needs ``min_uses`` in
        the window: 3 for PMI and otherwise 1, unless you say. With ``versus``, the table has the
        ``k`` words ``gained`` in ``domain`` against that, and the ``k`` ``lost``. The filters hold
        for both sides, except ``years`` where only one side has such years.

        Returns
        -------
        DataFrame
            ``rank``, ``word``, ``score``, its ``uses`` near the query, their ``articles``, and all
            its ``word_uses``. With ``versus``: ``change``, ``versus_score``, ``versus_uses``,
            ``versus_articles``, and the ``g2`` of the difference.
        """
        check_count(k)
        question = CollocateQuestion(check_query(query), check_window(window), measure, min_uses, k)
        scope, part, chosen = self._narrow(domain, filters)
        other = None if versus is None else self.subcorpus(versus)
        if other is None:
            table, sides = question.answer(part, chosen.of_uses), [part]
        elif str(other) == str(scope):
            raise SettingsError(f"domain and versus are both {scope}. Give two different ones.")
        else:
            sides = narrow_both(scope, other, chosen)
            table = question.compare(sides[0], sides[1], chosen.of_uses)
        remarks = [side.remarks(query, chosen.of_uses) for side in sides]
        table.attrs |= remarks[0] | {"notes": [note for r in remarks for note in r["notes"]]}
        asked: dict[str, Any] = {"query": query, "versus": other and str(other), "measure": measure}
        asked |= {"window": list(question.window), "min_uses": min_uses}
        return scope.cite(table, "collocates", chosen, **asked)

    def search(
        self,
        text: str | None = None,
        domain: Scope = None,
        k: int = 10,
        *,
        id: str | None = None,
        encoder_weight: float | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """The ``k`` articles that best match some words, or are most like the article ``id``.

        They are ranked by BM25. The query language works, with ``"phrases"`` in quotes. A long
        text is searched by its most telling words. ``encoder_weight`` and the columns, with
        ``domain`` added, are those of :meth:`Bridge.similar_documents`.
        """
        from xdomain_dask.study.documents.search import search_articles

        check_count(k)
        if (text is None) == (id is None):
            raise SettingsError("Give either a text to search for, or the id of an article.")
        scope, part, chosen = self._narrow(domain, filters)
        searched_for = text if id is None else self.article(id)["text"]
        table = search_articles(
            part.required(),
            searched_for,
            k,
            chosen.of_uses,
            without=id,
            encoder_weight=encoder_weight,
        )
        return scope.cite(table, "search", chosen, text=text, id=id, encoder_weight=encoder_weight)

    def article(
        self, id: str, *, domain: Scope = None, query: str | None = None, **filters: Any
    ) -> dict[str, Any]:
        """An article's id, domain, date, title, original text and other fields.

        With a ``query``, ``matches`` has the (start, stop) of each of its uses in the text.
        """
        if "corpus" not in self._contents.snapshot.stages:
            self._check_counted()
        chosen, id = Filters.from_arguments(filters), as_typed(str(id))
        names = domain.domains if isinstance(domain, Subcorpus) else as_list(domain or self.domains)
        for home in map(self._domain, names):
            if (position := home.catalog.position_of(id)) is not None:
                article = {"domain": home.name, **home.catalog.articles([position])[0]}
                del article["turns"], article["lemmas"]
                if query is not None:
                    chosen &= domain.filters if isinstance(domain, Subcorpus) else Filters()
                    uses = resolver.select(home, query, chosen)
                    article["matches"] = concordance.find_matches(
                        home, position, article["text"], uses
                    )
                return article
        searched = list_names([self._domain(name).name for name in names])
        raise UnknownNameError(f"No article in {searched} has the id {quoted(id)}.")

    def _narrow(
        self, domain: Scope, filters: dict[str, Any], *, of_uses: bool = True
    ) -> tuple[Subcorpus, Subcorpus, Filters]:
        """The subcorpus that was named, what the filters leave of it, and the filters."""
        chosen, scope = Filters.from_arguments(filters, of_uses=of_uses), self.subcorpus(domain)
        return scope, scope.narrowed(chosen), chosen
