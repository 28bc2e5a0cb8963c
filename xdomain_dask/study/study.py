"""An open study: what it holds, and the questions that span its domains."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import pandas as pd

from xdomain_dask.errors import NotBuiltError, SettingsError, UnknownNameError, XDomainWarning
from xdomain_dask.store.checksums import checksum, to_json
from xdomain_dask.store.corpus import rejected_records
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import FORMAT_VERSION, Contents, read_root
from xdomain_dask.store.verify import find_faults
from xdomain_dask.study.bridge import Bridge
from xdomain_dask.study.domain import Domain
from xdomain_dask.text.domains import list_names, resolve_domain
from xdomain_dask.text.tokens import BUILT_IN, Split, Tokenizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from xdomain_dask.study.evaluation import Evaluation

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
    """Everything built from one corpus. Get one from :func:`open` or ``build``."""

    def __init__(self, objects: Objects, tokenizer: str | Split | None = None) -> None:
        self._root = read_root(objects)
        edition = self._root.finished or self._root.building
        assert edition is not None
        self._contents = Contents(objects, edition)
        self._tokenizer = _choose_tokenizer(edition.settings["corpus"]["tokenizer"], tokenizer)
        self._domains: dict[str, Domain] = {}
        self._bridges: dict[tuple[str, str], Bridge] = {}

    @property
    def url(self) -> str:
        return str(self._contents.objects)

    @property
    def complete(self) -> bool:
        """Whether a build has finished. Until then the study answers no question."""
        return self._root.finished is not None

    @property
    def domains(self) -> list[str]:
        return list(self._contents.edition.domains)

    @property
    def bridges(self) -> list[tuple[str, str]]:
        """The (base, target) of each bridge."""
        return [(base, target) for base, target in self._contents.edition.bridges]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the build, as ``config`` takes them."""
        return deepcopy(self._contents.edition.settings)

    @property
    def fingerprint(self) -> str:
        """A checksum of all that the study holds, to cite. A copy has the same one."""
        return checksum(to_json(self._contents.edition.artifacts))

    def __repr__(self) -> str:
        state = "" if self.complete else "; unfinished"
        return f"<Study {self.url}: {list_names(self.domains)}{state}>"

    def _repr_html_(self) -> str:
        from xdomain_dask.study.html import render

        return render("study", status=self.status())

    def status(self) -> dict[str, Any]:
        """What was read and built. ``read`` = ``kept`` + ``outside`` + all of ``rejected``."""
        edition, rebuild = self._contents.edition, self._root.building
        return deepcopy(
            {
                "url": self.url,
                "format_version": FORMAT_VERSION,
                "built_with": edition.package_version,
                "complete": self.complete,
                "stages": edition.stages,
                "inputs": edition.corpus.get("inputs", []),
                "read": edition.corpus.get("read", 0),
                "kept": sum(domain["articles"] for domain in edition.domains.values()),
                "outside": edition.corpus.get("outside", 0),
                "rejected": edition.corpus.get("rejected", {}),
                "skipped_files": dict(edition.corpus.get("skipped_files", [])),
                "domains": edition.domains,
                "bridges": edition.bridges,
                "unfinished_rebuild": {"stages": rebuild.stages, "domains": rebuild.domains}
                if rebuild and self.complete
                else None,
            }
        )

    def rejected(self) -> pd.DataFrame:
        """The source, line, reason and detail of every record that was set aside."""
        columns = ["source", "line", "reason", "detail"]
        return pd.DataFrame(list(rejected_records(self._contents)), columns=columns)

    def verify(self) -> pd.DataFrame:
        """Read every stored object. Returns the path and the fault of each damaged one."""
        faults = find_faults(dict.fromkeys(self._contents))
        return pd.DataFrame(list(faults.items()), columns=["object", "fault"])

    def domain(self, name: str) -> Domain:
        """The domain with this name, or with this unambiguous part of a name."""
        self._check_complete()
        name = resolve_domain(name, self.domains)
        return self._domains.setdefault(name, Domain(self._contents, name, self._tokenizer))

    def bridge(self, base: str, target: str) -> Bridge:
        """The bridge from the domain that you know to the one that you search."""
        ours, theirs = self.domain(base), self.domain(target)
        pair = ours.name, theirs.name
        if ours is theirs:
            raise SettingsError(f"The base and the target are both {ours.name}. Name two domains.")
        if pair not in self.bridges:
            raise NotBuiltError(
                f"There is no bridge from {ours.name} to {theirs.name}. "
                f"Add --pair {':'.join(pair)} to the build command."
            )
        if pair not in self._bridges:
            self._bridges[pair] = Bridge(ours, theirs)
        return self._bridges[pair]

    def ask(
        self, question: str, *, k: int = 10, method: str = "fused", base: str | None = None
    ) -> pd.DataFrame:
        """Counterparts for a question such as ``"telstra in the 1980s"``.

        The base is the domain that uses the term most, unless you name one. The columns ``base``
        and ``target`` say which were chosen.
        """
        from xdomain_dask.study.asking import read_question

        self._check_complete()
        reading = read_question(self, question, base)
        found = self.bridge(reading.base, reading.target).counterparts(
            reading.term, k=k, method=method
        )
        return found.assign(query=reading.term, base=reading.base, target=reading.target)

    def timeline(self, term: str, base: str, *, k: int = 1, method: str = "fused") -> pd.DataFrame:
        """The term's first ``k`` counterparts in every domain that ``base`` has a bridge to.

        Its own domain has one row, with the term itself and no score.
        """
        home = self.domain(base)
        own = home.id_of(term)
        frames = {
            name: pd.DataFrame({"rank": [1], **home.describe([own]), "note": "the query"})
            if name == home.name
            else self.bridge(home.name, name).counterparts(term, k=k, method=method)
            for name in self.domains
            if name == home.name or (home.name, name) in self.bridges
        }
        if len(frames) < 2:
            raise NotBuiltError(
                f"No bridge leads from {home.name}. Add --pair {home.name}:TARGET to the build."
            )
        columns = max(frames.values(), key=lambda frame: frame.shape[1]).columns
        return pd.concat(frames, names=["domain"])[columns].droplevel(1).reset_index()

    def plot_timeline(self, term: str, base: str, *, k: int = 3, method: str = "fused") -> Figure:
        """A picture of :meth:`timeline`, with the confidence of each counterpart."""
        from xdomain_dask.study.plots.timeline import draw_timeline

        return draw_timeline(self.timeline(term, base, k=k, method=method), self.domain(base).name)

    def report(
        self, terms: str | Iterable[str], out: Path, *, base: str | None = None, k: int = 5
    ) -> None:
        """Write one self-contained HTML page of the terms' counterparts, timelines and passages.

        Each term's base is the domain that uses it most, unless you name one.
        """
        from xdomain_dask.study.report import write_report

        self._check_complete()
        terms = [terms] if isinstance(terms, str) else list(terms)
        write_report(self, terms, os.fspath(out), base=base, k=k)

    def evaluate(self, gold: Path, *, method: str | Sequence[str] = "fused") -> Evaluation:
        """Score one method or several against a gold file."""
        from xdomain_dask.study.evaluation import evaluate
        from xdomain_dask.study.gold import read_gold

        self._check_complete()
        methods = [method] if isinstance(method, str) else list(dict.fromkeys(method))
        return evaluate(self, read_gold(gold, self.domains), methods)

    def article(self, id: str, *, domain: str | None = None) -> dict[str, Any]:
        """An article's id, domain, date, title, original text and other fields."""
        self._check_complete()
        searched = [domain] if domain else self.domains
        for each in map(self.domain, searched):
            if (position := each.catalog.position_of(str(id))) is not None:
                return {"domain": each.name, **each.catalog.articles([position])[0]}
        raise UnknownNameError(f"No article in {list_names(searched)} has the id {id!r}.")

    def passages(self, term: str, domain: str, *, k: int = 5) -> pd.DataFrame:
        """Dated passages from ``k`` articles, in which ``passage[start:stop]`` is the term."""
        from xdomain_dask.study.passages import find_passages

        chosen = self.domain(domain)
        return find_passages(chosen, chosen.id_of(term), k=k)

    def export(self, domain: str, out: Path, *, into: str | None = None) -> None:
        """Write a domain's vectors, as trained or mapped ``into`` another domain.

        The file's ending chooses the format: ``.bin`` for word2vec binary, ``.csv``, ``.tsv`` or
        ``.xlsx`` for a spreadsheet, and anything else for word2vec text. With ``into`` the same
        as ``domain``, the vectors are those that mapped ones are compared with.
        """
        from xdomain_dask.study.exports import export_vectors

        source = self.domain(domain)
        if into is None:
            vectors = source.artifact("embeddings").array("vectors").read()
        elif self.domain(into) is source:
            vectors = source.space
        else:
            vectors = self.bridge(domain, into).mapping.mapped.read()
        export_vectors(os.fspath(out), source.vocabulary.terms.tolist(), vectors)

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

    def _check_complete(self) -> None:
        if not self.complete:
            stages = self._contents.edition.stages
            reached = f"stopped after the {stages[-1]} stage" if stages else "has finished no stage"
            raise NotBuiltError(
                f"{self.url} is not complete: its build {reached}. "
                "Run the build command again, without --until, to finish it."
            )


def _choose_tokenizer(recorded: str, passed: str | Split | None) -> Tokenizer | None:
    """A study never makes us import the code that it names."""
    if passed is None:
        return Tokenizer.of(recorded) if recorded in BUILT_IN else None
    tokenizer = Tokenizer.of(passed)
    if tokenizer.name != recorded:
        warnings.warn(
            f"The study was built with the tokenizer {recorded}, and you passed {tokenizer.name}. "
            "Unless they agree, queries will not match the corpus.",
            XDomainWarning,
            stacklevel=4,
        )
    return tokenizer
