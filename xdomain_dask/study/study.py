"""An open study: what it holds, and the questions that span its domains."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from xdomain_dask.checks import check_count
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.display import exports
from xdomain_dask.errors import (
    NotBuiltError,
    SettingsError,
    UnknownNameError,
    quoted,
)
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.store.kinds.catalog import rejected_records
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, read_root
from xdomain_dask.store.verify import find_faults
from xdomain_dask.study.bridge import Bridge
from xdomain_dask.study.places import one_domain
from xdomain_dask.study.provenance import fingerprint, with_provenance
from xdomain_dask.study.terms import question_parser, timeline
from xdomain_dask.study.terms.counterparts import Request, answer, base_filters, listed
from xdomain_dask.study.usage import collocates, concordance, frequency, overview
from xdomain_dask.study.usage.passages import find_passages
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.query import check_query
from xdomain_dask.text.tokens import Split, Tokenizer
from xdomain_dask.urls import protocol_of, redact

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from xdomain_dask.study.evaluation.evaluate import Evaluation

Path = str | os.PathLike[str]


def open(
    store: Path,
    *,
    storage_options: Mapping[str, Any] | None = None,
    tokenizer: str | Split | None = None,
) -> Study:
    """Open a study for questions. Only its root is read now.

    Parameters
    ----------
    store
        The folder or URL that it was built at, or that it was copied to.
    storage_options
        For fsspec, such as ``{"anon": True}``.
    tokenizer
        The function that the study was built with, if it was your own.
    """
    return Study(Objects.at(store, storage_options), tokenizer)


class Study:
    """Everything built from one corpus. Get one from :func:`open` or ``build``.

    A *query* is any words in a row, a word's start such as ``immigra*``, or alternatives divided
    by ``|``. These ``filters`` choose among its uses:

    ``years``
        ``1990`` or ``"1990-1991"``.
    ``where``
        ``{"speaker": "Hawke*"}``: articles whose field has that value, in any letter case.
    ``near``
        Another query, within 15 words.
    ``match_case``
        Written as typed: ``US``, not ``us``.
    """

    def __init__(self, objects: Objects, tokenizer: str | Split | None = None) -> None:
        self._root = read_root(objects)
        snapshot = self._root.finished or self._root.building
        assert snapshot is not None
        self._contents = Contents(objects, snapshot)
        self._tokenizer = Tokenizer.recorded(snapshot.settings["corpus"], tokenizer)
        self._domains: dict[str, Domain] = {}
        self._bridges: dict[tuple[str, str], Bridge] = {}

    @property
    def url(self) -> str:
        return str(self._contents.objects)

    @property
    def complete(self) -> bool:
        """Whether a build has finished. Until then its words can at most be counted and listed."""
        return self._root.finished is not None

    @property
    def domains(self) -> list[str]:
        return list(self._contents.snapshot.domains)

    @property
    def bridges(self) -> list[tuple[str, str]]:
        """The (base, target) of each bridge that was built. Any other pair can be asked too."""
        return [(base, target) for base, target in self._contents.snapshot.bridges]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the build, as ``config`` takes them."""
        return deepcopy(self._contents.snapshot.settings)

    @property
    def fingerprint(self) -> str:
        """A checksum of all that the study holds, to cite. A copy has the same one."""
        return fingerprint(self._contents)

    def __repr__(self) -> str:
        state = "" if self.complete else "; unfinished"
        return f"<Study {self.url}: {list_names(self.domains)}{state}>"

    def _repr_html_(self) -> str:
        from xdomain_dask.display.html import render

        return render("study", status=self.status())

    def status(self) -> dict[str, Any]:
        """What was read and built. ``read`` = ``kept`` + ``outside`` + all of ``rejected``."""
        snapshot, rebuild = self._contents.snapshot, self._root.building
        return deepcopy(
            {
                "url": self.url,
                "format_version": self._root.format_version,
                "built_with": snapshot.package_version,
                "complete": self.complete,
                "stages": snapshot.stages,
                "inputs": snapshot.corpus.get("inputs", []),
                "read": snapshot.corpus.get("read", 0),
                "kept": sum(domain["articles"] for domain in snapshot.domains.values()),
                "outside": snapshot.corpus.get("outside", 0),
                "rejected": snapshot.corpus.get("rejected", {}),
                "skipped_files": dict(snapshot.corpus.get("skipped_files", [])),
                "domains": snapshot.domains,
                "bridges": snapshot.bridges,
                "retired_domains": self._root.retired_domains,
                "unfinished_rebuild": {"stages": rebuild.stages, "domains": rebuild.domains}
                if rebuild and self.complete
                else None,
            }
        )

    def rejected(self) -> pd.DataFrame:
        """The source, line, reason and detail of every record that was set aside."""
        columns = ["source", "line", "reason", "detail"]
        table = pd.DataFrame(list(rejected_records(self._contents)), columns=columns)
        table.attrs["asked"] = exports.question(self.url, self.fingerprint, "rejected")
        return table

    def verify(self) -> pd.DataFrame:
        """Read every stored object. Returns the path and the fault of each damaged one."""
        faults = find_faults(dict.fromkeys(self._contents))
        return pd.DataFrame(list(faults.items()), columns=["object", "fault"])

    def domain(self, name: str) -> Domain:
        """The domain with this name, with this unambiguous part of a name, or of this country."""
        self._check_complete()
        return self._domain(name)

    def bridge(self, base: str, target: str) -> Bridge:
        """The bridge from the domain that you know to the one that you search.

        One that was not built is worked out as questions need it, with the same answers.
        """
        ours, theirs = self.domain(base), self.domain(target)
        pair = ours.name, theirs.name
        if ours is theirs:
            raise SettingsError(f"The base and the target are both {ours.name}. Name two domains.")
        if pair not in self._bridges:
            self._bridges[pair] = Bridge(ours, theirs)
        return self._bridges[pair]

    def fields(self, domain: str | None = None) -> pd.DataFrame:
        """What ``where`` and ``per`` can name.

        Returns
        -------
        DataFrame
            Each ``field``, its numbers of ``articles`` and ``values``, and the ``commonest``.
        """
        return overview.list_fields(self._texts(domain))

    def suggest(self, start: str, domain: str | None = None, k: int = 10) -> list[str]:
        """The ``k`` most frequent terms that start with ``start``."""
        check_count(k)
        domains = [self.domain(domain)] if domain else self._trained()
        return overview.complete(domains, check_query(start), k)

    def frequency(
        self,
        queries: str | Iterable[str],
        per: str = "domain",
        domain: str | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """How often each query is used in each ``"domain"``, ``"year"`` or value of a field.

        Returns
        -------
        DataFrame
            ``query``, ``group``, ``uses``, the ``articles`` that have one, and the uses
            ``per_million`` words of the group's articles that pass ``years`` and ``where``.
        """
        chosen, domains, each = base_filters(filters), self._texts(domain), listed(queries)
        found = frequency.count_uses(domains, each or [queries], per, chosen)  # type: ignore[list-item]
        given = {"query": each or queries, "per": per, "domain": domain and domains[0].name}
        return with_provenance(found, domains[0], "frequency", **given, **chosen.as_arguments())

    def plot_frequency(
        self,
        queries: str | Iterable[str],
        per: str = "year",
        domain: str | None = None,
        **filters: Any,
    ) -> Figure:
        """A picture of :meth:`frequency`: lines over years, and bars for anything else."""
        from xdomain_dask.display.plots.frequency import draw_frequency

        return draw_frequency(self.frequency(queries, per, domain, **filters), per)

    def concordance(
        self,
        query: str,
        domain: str | None = None,
        k: int = 50,
        sort: str = "date",
        *,
        width: int = 60,
        **filters: Any,
    ) -> pd.DataFrame:
        """The first ``k`` uses by ``"date"``, or by the words to the ``"left"`` or ``"right"``.

        ``"random"`` gives a seeded sample of all the uses, in order of date.

        Returns
        -------
        DataFrame
            ``domain``, ``id``, ``date``, ``title``, and the ``match`` with up to ``width``
            characters ``before`` and ``after`` it. ``attrs`` counts all ``uses`` and ``articles``.
        """
        check_count(k)
        check_count(width, "width")
        chosen, domains = base_filters(filters), self._texts(domain)
        found = concordance.find_lines(domains, query, chosen, k=k, sort=sort, width=width)
        given = {"query": query, "domain": domain and domains[0].name, "sort": sort}
        return with_provenance(found, domains[0], "concordance", **given, **chosen.as_arguments())

    def search(self, text: str, domain: str, k: int = 10, **filters: Any) -> pd.DataFrame:
        """The ``k`` articles of one domain that best match some words, by BM25.

        ``"Quoted phrases"``, ``*`` and ``|`` work. The columns are those of
        :meth:`Bridge.similar_documents`.
        """
        from xdomain_dask.study.documents.search import search_within

        check_count(k)
        chosen, (here,) = base_filters(filters), self._texts(self._domain(domain).name)
        given = {"text": text, "domain": here.name, **chosen.as_arguments()}
        return with_provenance(search_within(here, text, k, chosen), here, "search", **given)

    def collocates(
        self, query: str, domain: str, versus: str | None = None, k: int = 20, **filters: Any
    ) -> pd.DataFrame:
        """The words that stand within 15 of the query far more often than chance has it.

        With ``versus``, the ``k`` that it has ``gained`` in ``domain`` against that one, and the
        ``k`` that it has ``lost``. The filters hold for both, except ``years`` where only one
        has such years.

        Returns
        -------
        DataFrame
            ``rank``, ``word``, ``score``, and its ``uses`` near the query and their ``articles``.
            With ``versus`` also ``change``, ``versus_uses`` and ``versus_articles``.
        """
        check_count(k)
        chosen, here = base_filters(filters), self.domain(domain)
        other = None if versus is None else self.domain(versus)
        if other is None:
            found = collocates.find_collocates(here, query, chosen, k)
        else:
            found = collocates.compare_collocates(here, other, query, chosen, k)
        given = {"query": query, "domain": here.name, "versus": other and other.name}
        return with_provenance(found, here, "collocates", **given, **chosen.as_arguments())

    def senses(self, query: str, domain: str, **filters: Any) -> pd.DataFrame:
        """The query's uses in groups, by the company that they keep.

        Returns
        -------
        DataFrame
            Each ``sense`` from the largest, its ``share`` and estimated ``uses``, ``cues`` that
            choose it when given as ``near``, and some ``passages`` with their articles' ``ids``.
        """
        from xdomain_dask.study.terms.senses import list_senses

        asked = ResolvedQuery(self.domain(domain), query, base_filters(filters))
        given = {"query": query, "domain": asked.domain.name, **asked.filters.as_arguments()}
        return with_provenance(list_senses(asked), asked.domain, "senses", **given)

    def passages(self, term: str, domain: str, *, k: int = 5, **filters: Any) -> pd.DataFrame:
        """Dated passages from ``k`` articles, in which ``passage[start:stop]`` is the query."""
        check_count(k)
        asked = ResolvedQuery(self.domain(domain), term, base_filters(filters))
        given = {"query": term, "domain": asked.domain.name, **asked.filters.as_arguments()}
        return with_provenance(find_passages(asked, k=k), asked.domain, "passages", **given)

    def article(
        self, id: str, *, domain: str | None = None, query: str | None = None, **filters: Any
    ) -> dict[str, Any]:
        """An article's id, domain, date, title, original text and other fields.

        With a ``query``, ``matches`` has the (start, stop) of each of its uses in the text.
        """
        if "corpus" not in self._contents.snapshot.stages:
            self._check_complete()
        searched = [self._domain(name) for name in ([domain] if domain else self.domains)]
        for each in searched:
            if (position := each.catalog.position_of(str(id))) is not None:
                found = {"domain": each.name, **each.catalog.articles([position])[0]}
                if query is not None:
                    given = position, found["text"], query, base_filters(filters)
                    found["matches"] = concordance.find_matches(each, *given)
                return found
        names = list_names([each.name for each in searched])
        raise UnknownNameError(f"No article in {names} has the id {quoted(id)}.")

    def ask(
        self,
        question: str,
        *,
        k: int = 10,
        method: str = "fused",
        base: str | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """Counterparts for a question such as ``"Obama in 1990"`` or ``"Canberra in America"``.

        The base is the domain that uses the query most, unless you name one. The columns
        ``query``, ``base``, ``target`` and ``target_years`` say what was chosen. ``filters`` are
        all of :meth:`Bridge.counterparts`.
        """
        self._check_complete()
        request = Request.of(k, method, **filters)
        reading = question_parser.read_question(question, self.domains)
        home, target = question_parser.choose_domains(
            reading, [self.domain(base)] if base else self._trained("hierarchy"), request.filters
        )
        bridge = self.bridge(home.name, target)
        years = request.target.years or question_parser.usable_years(reading, bridge.destination)
        request = replace(request, target=replace(request.target, years=years))
        chosen = {"query": reading.query, "base": home.name, "target": target}
        found = answer(bridge.ranker, request.ask(home, reading.query), request)
        found = found.assign(**chosen, target_years=str(years) if years else "")
        return with_provenance(found, home, "counterparts", **chosen, **request.as_arguments())

    def timeline(
        self, term: str, base: str, *, k: int = 1, method: str = "fused", **filters: Any
    ) -> pd.DataFrame:
        """The query's first ``k`` counterparts in every domain.

        Its own domain has one row, with the query itself and no score. ``filters`` are all of
        :meth:`Bridge.counterparts`.
        """
        request, home = Request.of(k, method, **filters), self.domain(base)
        found = timeline.follow(request.ask(home, term), self._rankers(home), request)
        return with_provenance(
            found, home, "timeline", query=term, base=home.name, **request.as_arguments()
        )

    def plot_timeline(
        self, term: str, base: str, *, k: int = 3, method: str = "fused", **filters: Any
    ) -> Figure:
        """A picture of :meth:`timeline`, with the confidence of each counterpart."""
        from xdomain_dask.display.plots.timeline import draw_timeline

        found = self.timeline(term, base, k=k, method=method, **filters)
        return draw_timeline(found, self.domain(base).name)

    def report(
        self,
        terms: str | Iterable[str],
        out: Path,
        *,
        base: str | None = None,
        k: int = 5,
        storage_options: Mapping[str, Any] | None = None,
        **filters: Any,
    ) -> None:
        """Write one self-contained HTML page of the queries' counterparts, timelines and passages.

        Each one's base is the domain that uses it most, unless you name one. ``filters`` are all
        of :meth:`Bridge.counterparts`.
        """
        from xdomain_dask.display.report import render_report
        from xdomain_dask.study.terms import reporting

        self._check_complete()
        request, out = Request.of(k, "fused", **filters), os.fspath(out)
        queries = listed(terms) or [terms]
        exports.check_ending(out, (".html", ".htm"))
        bases = [self.domain(base)] if base else self._trained("hierarchy")
        sections, left_out = reporting.gather(bases, self._rankers, queries, request)
        page = render_report(
            sections,
            settings=self.settings,
            status=self.status(),
            fingerprint=self.fingerprint,
            command=reporting.command(self.url, queries, out, base and bases[0].name, request),
            filters=request.filters.as_arguments() | request.target.as_arguments(),
            left_out=left_out,
        )
        with exports.writing(out, storage_options or self._options_for(out)) as file:
            file.write(page)

    def evaluate(
        self, gold: Path, *, method: str | Sequence[str] = "fused", **filters: Any
    ) -> Evaluation:
        """Score one method or several against a gold file.

        ``filters`` are all of :meth:`Bridge.counterparts`. A row's own take their place.
        """
        from xdomain_dask.study.evaluation.evaluate import evaluate
        from xdomain_dask.study.evaluation.gold import read_gold

        self._check_complete()
        methods = [method] if isinstance(method, str) else list(dict.fromkeys(method))
        given = Request.of(**filters).as_arguments() | {"method": methods}
        questions = read_gold(gold, self.domains)
        found = evaluate(lambda *pair: self.bridge(*pair).ranker, questions, methods, filters)
        for table in (found.rows, found.summary):
            with_provenance(
                table,
                self.domain(self.domains[0]),
                "evaluate",
                gold=redact(os.fspath(gold)),
                **given,
            )
        return found

    def export(
        self,
        domain: str,
        out: Path,
        *,
        into: str | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a domain's vectors, as trained or mapped ``into`` another domain.

        The file's ending chooses the format: ``.bin`` for word2vec binary, ``.csv``, ``.tsv`` or
        ``.xlsx`` for a spreadsheet, and anything else for word2vec text. With ``into`` the same
        as ``domain``, the vectors are those that mapped ones are compared with.
        """
        source = self.domain(domain)
        if into is None:
            vectors = trained_vectors(source.artifact("embeddings")).read()
        elif self.domain(into) is source:
            vectors = source.space
        else:
            vectors = self.bridge(domain, into).mapping.mapped.read()
        options = storage_options or self._options_for(os.fspath(out))
        exports.export_vectors(os.fspath(out), source.vocabulary.terms.tolist(), vectors, options)

    def array_url(self, name: str, domain: str, *, into: str | None = None) -> str:
        """The URL of a Zarr array, for ``zarr.open`` or ``dask.array.from_zarr``.

        A domain has ``vectors``, ``terms`` and ``counts``. The bridge from it ``into`` another
        has ``mapped``, ``matrices``, ``clusters`` and ``anchors``.
        """
        if into:
            artifact = self.bridge(domain, into).mapping.artifact
        else:
            artifact = self.domain(domain).artifact("embeddings" if name == "vectors" else "terms")
        return artifact.url(name)

    def _domain(self, name: str) -> Domain:
        name = one_domain(name, self.domains)
        return self._domains.setdefault(name, Domain(self._contents, name, self._tokenizer))

    def _texts(self, domain: str | None) -> list[Domain]:
        """One domain or all, as soon as a build has indexed their words."""
        if "positions" not in self._contents.snapshot.stages:
            self._check_complete()
        return [self._domain(name) for name in (self.domains if domain is None else [domain])]

    def _trained(self, kind: str = "embeddings") -> list[Domain]:
        """The domains that can be searched; with ``hierarchy``, those that can be a base."""
        return [self.domain(name) for name in self.domains if self._contents.has(kind, name)]

    def _rankers(self, home: Domain) -> dict[str, Ranker | None]:
        """For each domain in order, with None for ``home`` itself."""
        return {
            each.name: None if each is home else self.bridge(home.name, each.name).ranker
            for each in self._trained()
        }

    def _options_for(self, url: str) -> Mapping[str, Any] | None:
        """The study's own storage options, unless they are for another kind of store."""
        objects = self._contents.objects
        suit = objects.is_local or protocol_of(url) == protocol_of(objects.url)
        return objects.storage_options if suit else None

    def _check_complete(self) -> None:
        if not self.complete:
            stages = self._contents.snapshot.stages
            reached = f"stopped after the {stages[-1]} stage" if stages else "has finished no stage"
            raise NotBuiltError(
                f"{self.url} is not complete: its build {reached}. "
                "Run the build command again, without --until, to finish it."
            )
