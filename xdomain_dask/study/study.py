"""An open study: what it holds, and the questions that span its domains."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from xdomain_dask.checks import check_count
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.display import exports
from xdomain_dask.errors import NotBuiltError, SettingsError
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.store.edits import EDITS, fault_in_edits, was_edited
from xdomain_dask.store.kinds.bundles import prefetch
from xdomain_dask.store.kinds.catalog import rejected_records
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.on_demand import faults_in_kept, is_kept
from xdomain_dask.store.verify import find_faults
from xdomain_dask.study.bridge import Bridge
from xdomain_dask.study.domains import Scope
from xdomain_dask.study.provenance import with_provenance
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.study.subcorpus_bridge import SubcorpusBridge
from xdomain_dask.study.terms import question_parser, timeline
from xdomain_dask.study.terms.counterparts import Request, answer, listed
from xdomain_dask.study.terms.question_parser import Question
from xdomain_dask.study.usage.passages import passages_in
from xdomain_dask.study.usage.questions import CorpusQuestions
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.filters import Filters, as_list
from xdomain_dask.text.tokens import Split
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


class Study(CorpusQuestions):
    """Everything built from one corpus. Get one from :func:`open` or ``build``.

    A *query* is words in a row, with wildcards such as ``immigra*``, groups such as
    ``nuclear (test|arms) ban``, and the operators ``NEAR/5``, ``AND``, ``OR`` and ``NOT``.
    A ``domain`` may be a :class:`Subcorpus`. The ``filters`` are the arguments of :meth:`select`,
    and these two:

    ``near``
        Another query, within 15 words.
    ``match_case``
        Written as typed: ``US``, not ``us``.
    """

    def __init__(self, objects: Objects, tokenizer: str | Split | None = None) -> None:
        super().__init__(objects, tokenizer)
        self._bridges: dict[tuple[str, str], Bridge] = {}

    @property
    def url(self) -> str:
        return str(self._contents.objects)

    @property
    def bridges(self) -> list[tuple[str, str]]:
        """The (base, target) of every pair, or of those that the build named. Any can be asked."""
        return [(base, target) for base, target in self._contents.snapshot.bridges]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the build, as ``config`` takes them."""
        return deepcopy(self._contents.snapshot.settings)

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
                "has_counterparts": self.has_counterparts,
                "stages": snapshot.stages,
                "inputs": snapshot.corpus.get("inputs", []),
                "read": snapshot.corpus.get("read", 0),
                "kept": sum(domain["articles"] for domain in snapshot.domains.values()),
                "outside": snapshot.corpus.get("outside", 0),
                "removed": snapshot.corpus.get("removed", 0),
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
        faults |= faults_in_kept(self._contents, self._root.retired)
        edits = self._contents.objects.get(EDITS) if was_edited(self._root) else None
        if fault := fault_in_edits(edits, self._root):
            faults = {EDITS: fault} | faults
        return pd.DataFrame(list(faults.items()), columns=["object", "fault"])

    def bridge(self, base: str | Subcorpus, target: str | Subcorpus) -> Bridge:
        """The bridge from the domain or subcorpus that you know to the one that you search.

        Unless the build named it, its first question takes some seconds, and its work is kept.
        """
        if isinstance(base, Subcorpus) or isinstance(target, Subcorpus):
            self._check_counted()
            return SubcorpusBridge(self.subcorpus(base), self.subcorpus(target), self._between)
        if (source := self.domain(base)) is (destination := self.domain(target)):
            raise SettingsError(
                f"The base and the target are both {source.name}. Name two domains, or select "
                "two parts of this one."
            )
        return self._between(source, destination)

    def senses(self, query: str, domain: Scope = None, **filters: Any) -> pd.DataFrame:
        """The query's uses in groups, by the company that they keep.

        Returns
        -------
        DataFrame
            Each ``sense`` from the largest, its ``share`` and exact ``uses``, ``cues`` that
            choose it when given as ``near``, and some ``passages`` with their articles' ``ids``.
        """
        from xdomain_dask.study.terms.senses import find_senses

        self._check_counted()
        scope, part, chosen = self._narrow(domain, filters)
        table = find_senses(part, query, chosen)
        table.attrs |= part.remarks(query, chosen.of_uses)
        return scope.cite(table, "senses", chosen, query=query)

    def passages(self, term: str, domain: Scope, *, k: int = 5, **filters: Any) -> pd.DataFrame:
        """Dated passages from ``k`` articles, in which ``passage[start:stop]`` is the query."""
        check_count(k)
        self._check_counted()
        scope, part, chosen = self._narrow(domain, filters)
        table = passages_in(part, term, scope.filters & chosen, k)
        table.attrs |= part.remarks(term, chosen.of_uses)
        return scope.cite(table, "passages", chosen, query=term)

    def parse_question(self, question: str, base: Scope = None, **filters: Any) -> Question:
        """The ``query``, ``base``, ``target`` and ``target_years`` that :meth:`ask` chooses."""
        bases, request = self._bases(base, Request.of(**filters))
        domains = {name: self._domain(name) for name in self.domains}
        return question_parser.parse_question(question, domains, bases, request.filters)

    def ask(
        self,
        question: str,
        *,
        k: int = 10,
        method: str = "fused",
        base: Scope = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """Counterparts for a question such as ``"Obama in 1990"`` or ``"Canberra in America"``.

        The base is the domain that uses the query most, unless you name one. The columns
        ``query``, ``base``, ``target`` and ``target_years`` say what was chosen. ``filters`` are
        all of :meth:`Bridge.counterparts`.
        """
        _, request = self._bases(base, Request.of(k, method, **filters))
        parsed = self.parse_question(question, base, **filters)
        if parsed.base is None or parsed.target is None:
            raise question_parser.why_no_target(question, self.domains)
        home, target = self.domain(parsed.base), self.domain(parsed.target)
        years = request.target.years or question_parser.years_filter(parsed, target)
        searched = parsed.target_years
        if request.target.years:
            searched = self.subcorpus(target.name).narrowed(Filters(years)).years
        request = replace(request, target=replace(request.target, years=years))
        chosen = {"query": parsed.query, "base": home.name, "target": target.name}
        is_part = isinstance(base, Subcorpus)
        bridge = self._between(home, target) if is_part else self.bridge(home.name, target.name)
        table = answer(bridge.pair, request.ask(home, parsed.query), request)
        table = table.assign(**chosen, target_years=searched)
        return with_provenance(table, home, "counterparts", **chosen, **request.as_arguments())

    def timeline(
        self, term: str, base: Scope, *, k: int = 1, method: str = "fused", **filters: Any
    ) -> pd.DataFrame:
        """The query's first ``k`` counterparts in every domain.

        Its own domain has one row, with the query itself and no score. ``filters`` are all of
        :meth:`Bridge.counterparts`.
        """
        bases, request = self._bases(base, Request.of(k, method, **filters))
        home = question_parser.likeliest_base(bases, term, request.filters)
        table = timeline.follow(request.ask(home, term), self._pairs(home), request)
        return with_provenance(
            table, home, "timeline", query=term, base=home.name, **request.as_arguments()
        )

    def plot_timeline(
        self, term: str, base: Scope, *, k: int = 3, method: str = "fused", **filters: Any
    ) -> Figure:
        """A picture of :meth:`timeline`, with the confidence of each counterpart."""
        from xdomain_dask.display.plots.timeline import draw_timeline

        table = self.timeline(term, base, k=k, method=method, **filters)
        return draw_timeline(table, table.attrs["asked"]["base"])

    def report(
        self,
        terms: str | Iterable[str],
        out: Path,
        *,
        base: Scope = None,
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

        bases, request = self._bases(base, Request.of(k, "fused", **filters))
        queries, out = listed(terms) or [terms], os.fspath(out)
        exports.check_ending(out, (".html", ".htm"))
        sections, left_out = reporting.gather(bases, self._pairs, queries, request)
        only_base = bases[0].name if base and len(bases) == 1 else None
        page = render_report(
            sections,
            settings=self.settings,
            status=self.status(),
            fingerprint=self.fingerprint,
            command=reporting.command(self.url, queries, out, only_base, request),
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

        self._check_counted()
        methods = [method] if isinstance(method, str) else list(dict.fromkeys(method))
        arguments = Request.of(**filters).as_arguments() | {"method": methods}
        questions = read_gold(gold, self.domains)
        evaluation = evaluate(lambda *pair: self.bridge(*pair).pair, questions, methods, filters)
        for table in (evaluation.rows, evaluation.summary):
            with_provenance(
                table,
                self.domain(self.domains[0]),
                "evaluate",
                gold=redact(os.fspath(gold)),
                **arguments,
            )
        return evaluation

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
            if not is_kept(artifact):
                raise NotBuiltError(
                    f"{self.url} cannot be written to, so the bridge from {domain} to {into} has "
                    f"no stored arrays. Build it with --pair {domain}:{into}, or use `export`."
                )
        else:
            artifact = self.domain(domain).artifact("embeddings" if name == "vectors" else "terms")
        return artifact.url(name)

    def _bases(self, base: Scope, request: Request) -> tuple[list[Domain], Request]:
        """The domains that a query may be asked from, and the request with the base's filters."""
        self._check_counted()
        if isinstance(base, Subcorpus):
            bases = [selection.domain for selection in self.subcorpus(base).selections]
            return bases, replace(request, filters=base.filters & request.filters)
        return [*map(self.domain, as_list(base or None))] or self._searchable(), request

    def _between(self, base: Domain, target: Domain) -> Bridge:
        if (names := (base.name, target.name)) not in self._bridges:
            self._contents.objects.each(partial(prefetch, self._contents), [*{*names}])
        return self._bridges.setdefault(names, Bridge(base, target))

    def _searchable(self) -> list[Domain]:
        """The domains with enough terms for counterparts."""
        return [*map(self.domain, self._contents.snapshot.prepared_domains)]

    def _pairs(self, home: Domain) -> dict[str, DomainPair | None]:
        """For each domain in order, with None for ``home`` itself."""
        return {
            target.name: None if target is home else self._between(home, target).pair
            for target in self._searchable()
        }

    def _options_for(self, url: str) -> Mapping[str, Any] | None:
        """The study's own storage options, unless they are for another kind of store."""
        objects = self._contents.objects
        suit = objects.is_local or protocol_of(url) == protocol_of(objects.url)
        return objects.storage_options if suit else None
