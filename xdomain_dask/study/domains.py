"""An open study's domains, and the subcorpora that are chosen from them."""

from __future__ import annotations

from collections.abc import Sequence

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.errors import NotBuiltError, SettingsError, quoted
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, read_root
from xdomain_dask.study.places import one_domain
from xdomain_dask.study.provenance import fingerprint
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.text.filters import as_list
from xdomain_dask.text.grammar import as_typed
from xdomain_dask.text.tokens import Split, Tokenizer

# Where a question looks: in a domain, in several, in a subcorpus, or in the whole study.
Scope = str | Sequence[str] | Subcorpus | None


class StudyDomains:
    """The part of :class:`Study` that all of its questions rest on."""

    def __init__(self, objects: Objects, tokenizer: str | Split | None = None) -> None:
        self._root = read_root(objects)
        snapshot = self._root.finished or self._root.building
        assert snapshot is not None
        self._contents = Contents(objects, snapshot)
        self._tokenizer = Tokenizer.recorded(snapshot.settings["corpus"], tokenizer)
        self._domains: dict[str, Domain] = {}

    @property
    def complete(self) -> bool:
        """Whether a build has finished. Until then, questions use the stages that it has done."""
        return self._root.finished is not None

    @property
    def has_counterparts(self) -> bool:
        """Whether the build has got far enough for counterparts, as with ``until="counts"``."""
        return self.complete or "candidates" in self._contents.snapshot.stages

    @property
    def domains(self) -> list[str]:
        return list(self._contents.snapshot.domains)

    @property
    def fingerprint(self) -> str:
        """A checksum of all that the study holds, to cite. A copy has the same one."""
        return fingerprint(self._contents)

    @property
    def has_turns(self) -> bool:
        """Whether any article marks who is speaking, so that uses have a ``turn_speaker``."""
        domains = map(self._domain, self.domains)
        return any(self._contents.has("positions", d.name) and d.turns.names for d in domains)

    def domain(self, name: str) -> Domain:
        """The domain with this name, with this unambiguous part of a name, or of this country."""
        self._check_counted()
        return self._domain(name)

    def select(
        self,
        domain: Scope = None,
        years: object = None,
        where: object = None,
        containing: str | Sequence[str] | None = None,
        *,
        copies: bool = True,
        own_words: bool = False,
    ) -> Subcorpus:
        """A subcorpus, which goes wherever a domain goes. It needs no build.

        Parameters
        ----------
        domain
            One domain, a list of them or a subcorpus. By default, the whole study.
        years
            ``1990``, ``"1990-1991"``, ``"1980s"`` or ``"1962, 1968"``.
        where
            ``{"speaker": "Hawke*"}`` or ``"type!=Interview"``. ``turn_speaker`` chooses turns.
        containing
            A query, or several, that each article must hold.
        copies
            False keeps only the earliest of each group of near-duplicates.
        own_words
            True leaves out the turns of all but the article's own speaker.
        """
        scope = self.subcorpus(domain)
        return scope.select(years, where, containing, copies=copies, own_words=own_words)

    def subcorpus(self, domain: Scope = None) -> Subcorpus:
        """Whatever a question's ``domain`` may be, as a subcorpus."""
        if isinstance(domain, Subcorpus):
            contents = domain.searched[0].domain.contents
            if contents is not self._contents and fingerprint(contents) != self.fingerprint:
                raise SettingsError(
                    f"The subcorpus {quoted(str(domain))} was selected from another study, or "
                    "before this one changed. Select it again from this one."
                )
            return domain
        if "positions" not in self._contents.snapshot.stages:
            self._check_counted()
        if domain is not None and not as_list(domain):
            raise SettingsError("The list of domains is empty. Name one, or give None for all.")
        named = {self._domain(name).name for name in as_list(domain)} or self.domains
        return Subcorpus([Selection.whole(self._domain(n)) for n in self.domains if n in named])

    def _domain(self, name: str) -> Domain:
        name = one_domain(as_typed(str(name)), self.domains)
        return self._domains.setdefault(name, Domain(self._contents, name, self._tokenizer))

    def _check_counted(self) -> None:
        if not self.has_counterparts:
            stages = self._contents.snapshot.stages
            reached = f"stopped after the {stages[-1]} stage" if stages else "has finished no stage"
            raise NotBuiltError(
                f"{self._contents.objects} is not complete: its build {reached}. "
                "Run the build command again, without --until or with --until counts."
            )
