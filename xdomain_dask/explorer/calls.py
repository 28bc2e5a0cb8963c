"""Calls of the public API as values, so that the Python that is shown is what was run."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter, methodcaller
from typing import Any

import pandas as pd

import xdomain_dask as xd


@dataclass(frozen=True)
class Call:
    """Built as the call itself is written, and compared by its ``code``.

    >>> STUDY.call("bridge", "new", "old").call("explain", 'a "b"', near="c").get("contexts").code
    'study.bridge("new", "old").explain("a \\\\"b\\\\"", near="c").contexts'
    """

    code: str
    run: Callable[[xd.Study], Any] = field(compare=False)

    def call(self, method: str, /, *arguments: Any, **named: Any) -> Call:
        spelt = [*map(literal, arguments), *(f"{n}={literal(v)}" for n, v in named.items())]
        step = methodcaller(method, *arguments, **named)
        return self._then(f".{method}({', '.join(spelt)})", step)

    def get(self, attribute: str) -> Call:
        return self._then(f".{attribute}", attrgetter(attribute))

    def _then(self, code: str, step: Callable[[Any], Any]) -> Call:
        return Call(self.code + code, lambda study: step(self.run(study)))


STUDY = Call("study", lambda study: study)


def bridge(base: str, target: str) -> Call:
    return STUDY.call("bridge", base, target)


def articles(kept: list[list[str]]) -> Call:
    """A table of the articles with these domains and ids."""
    columns = ["domain", "id", "date", "title", "fields"]
    code = (
        f"kept = {literal(kept)}\n"
        f"pd.DataFrame(study.article(id, domain=domain) for domain, id in kept)[{literal(columns)}]"
    )
    return Call(
        code, lambda study: pd.DataFrame(study.article(id, domain=d) for d, id in kept)[columns]
    )


def literal(value: Any) -> str:
    return repr(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
