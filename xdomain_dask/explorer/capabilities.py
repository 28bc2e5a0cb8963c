"""What a study holds, and so which views it can fill."""

from __future__ import annotations

import re
from functools import cached_property

import xdomain_dask as xd
from xdomain_dask.errors import NotBuiltError
from xdomain_dask.redaction import public_name

_PERIOD = re.compile(r"\d{4}(-\d{4})?")


class Capabilities:
    """
    Attributes
    ----------
    fields
        The commonest values of each field that is worth filtering by.
    why_no_text
        Why uses cannot be counted, listed or filtered. It is empty if they can.
    """

    def __init__(self, study: xd.Study) -> None:
        self.study, self.status, self.domains = study, study.status(), study.domains
        self.name = public_name(study.url).rstrip("/").rpartition("/")[2]
        self.are_periods = all(map(_PERIOD.fullmatch, self.domains))
        self.kind = "period" if self.are_periods else "domain"
        self.can_compare = study.has_counterparts and len(self.domains) > 1
        self.fields: dict[str, list[str]] = {}
        self.why_no_text = ""
        try:
            fields = study.fields()
        except NotBuiltError as error:
            self.why_no_text = str(error)
        else:
            # First come the fields that divide the articles into a few groups.
            fields = fields[~fields["field"].isin(["id", "date"])]
            is_fine = (fields["values"] > 200) | (2 * fields["values"] > fields["articles"])
            fields = fields.iloc[((fields["values"] < 3) + 2 * is_fine).argsort(kind="stable")]
            self.fields = dict(zip(fields["field"], fields["commonest"], strict=True))
        self.has_text = not self.why_no_text
        self.has_turns = self.has_text and study.has_turns

    def farthest_from(self, domain: str) -> str:
        """The other domain to compare with, if none is named: the farthest of its bridges."""
        if domain not in self.domains:  # A subcorpus.
            return self.domains[0]
        built = [target for base, target in self.study.bridges if base == domain]
        others = built or [name for name in self.domains if name != domain] or [domain]
        place = self.domains.index
        return max(others, key=lambda name: (abs(place(name) - place(domain)), -place(name)))

    def count_waiting(self, base: str) -> int:
        """How many of the bridges from this domain would have to be worked out first."""
        others = [name for name in self.domains if name != base] * (base in self.domains)
        return sum(not self.study.bridge(base, target).is_ready for target in others)

    @cached_property
    def widest_pair(self) -> tuple[str, str]:
        """A base and a target, which for periods are a late one and an early one."""
        bases = {base for base, _ in self.study.bridges} or self.domains
        base = (max if self.are_periods else min)(bases, key=self.domains.index)
        return base, self.farthest_from(base)
