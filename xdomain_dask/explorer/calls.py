"""Calls of the public API as values, so that the Python that is shown is what was run."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import xdomain_dask as xd

Evaluate = Callable[["Call"], Any]


@dataclass(frozen=True)
class Call:
    """It is built as the call itself is written, and is compared by its ``code``.

    ``run`` is given a function that evaluates the calls that this one is made of.

    >>> part = STUDY.call("select", years="1990")
    >>> print(bridge(part, "old").call("explain", 'a "b"').get("contexts").code)
    study.bridge(study.select(years="1990"), "old").explain("a \\"b\\"").contexts
    """

    code: str
    run: Callable[[Evaluate], Any] = field(compare=False)

    def call(self, method: str, /, *arguments: Any, **keywords: Any) -> Call:
        """Keyword arguments that are None are left out."""
        keywords = {name: value for name, value in keywords.items() if value is not None}
        written = [*map(literal, arguments), *(f"{n}={literal(v)}" for n, v in keywords.items())]

        def run(evaluate: Evaluate) -> Any:
            def value_of(argument: Any) -> Any:
                return evaluate(argument) if isinstance(argument, Call) else argument

            named = {name: value_of(value) for name, value in keywords.items()}
            return getattr(evaluate(self), method)(*map(value_of, arguments), **named)

        return Call(f"{self.code}.{method}({', '.join(written)})", run)

    def get(self, attribute: str) -> Call:
        return Call(f"{self.code}.{attribute}", lambda evaluate: getattr(evaluate(self), attribute))


XD = Call("xd", lambda _: xd)
STUDY = Call("study", lambda _: None)  # A ResultCache puts its own study in this one's place.
# What the API takes as a domain: a domain's name, a subcorpus, or None for the whole study.
Scope = str | Call | None


def bridge(base: Scope, target: Scope) -> Call:
    return STUDY.call("bridge", base, target)


def literal(value: Any) -> str:
    """A value as Python source."""
    if isinstance(value, Call):
        return value.code
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else repr(value)
