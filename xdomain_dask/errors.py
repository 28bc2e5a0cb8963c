"""Every error meant for users. A message names the cause, the place and the remedy."""

import reprlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from xdomain_dask.redaction import redact

# Web servers refuse longer ones, and searching a whole article for URLs would be slow.
_LONGEST_URL = 8192


class _Message(Exception):
    """A message, without any URL's credentials. ``suggestions`` are queries to try instead."""

    def __init__(self, *args: object, suggestions: Iterable[str] = ()) -> None:
        super().__init__(*(redact(arg) if isinstance(arg, str) else arg for arg in args))
        self.suggestions = list(suggestions)


class XDomainError(_Message):
    """Base of every error meant for users."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows the message alone, as the command line does."""
        return [f"{type(self).__name__}: {self}"]


class SettingsError(XDomainError, ValueError):
    """An argument, flag or setting cannot be used."""


class InputError(XDomainError, ValueError):
    """An input file, text or array cannot be used."""


class StoreError(XDomainError):
    """A study cannot be opened, read or written."""


class DamagedStoreError(StoreError):
    """A stored object is missing or differs from what was written."""


class NotBuiltError(XDomainError):
    """The study lacks the part that the question needs."""


class UnknownNameError(XDomainError, LookupError):
    """The study has no such term, domain or article."""


class ClusterError(XDomainError):
    """The Dask cluster cannot be reached, or cannot run the job."""


class XDomainWarning(_Message, UserWarning):
    """The work went on, but the user should know something about it."""


_collected: ContextVar[list[XDomainWarning] | None] = ContextVar("collected", default=None)


def warn(message: str, *, suggestions: Iterable[str] = (), stacklevel: int = 2) -> None:
    """Warn the user, or add to the list of the enclosing :func:`collect_warnings`."""
    warning = XDomainWarning(message, suggestions=suggestions)
    if (collected := _collected.get()) is None:
        warnings.warn(warning, stacklevel=stacklevel + 1)
    else:
        collected.append(warning)


@contextmanager
def collect_warnings() -> Iterator[list[XDomainWarning]]:
    """Collect this thread's warnings. ``warnings.catch_warnings`` would take every thread's.

    >>> with collect_warnings() as caught:
    ...     warn("No use of 'cancion'.", suggestions=["canción"])
    >>> caught[0].suggestions
    ['canción']
    """
    collected: list[XDomainWarning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


class _Repr(reprlib.Repr):
    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(redact(x), level)


def quoted(value: object, longest: int = 60) -> str:
    """A user's value as every message shows it: in quotes, on one line, and short.

    >>> print(quoted("boat\\npeople"), quoted(7), quoted("ha" * 500, 8))
    'boat people' 7 'hahahaha…' (1,000 characters)
    """
    if not isinstance(value, str):
        shown = _Repr().repr(value)
        return shown if len(shown) <= longest else shown[:longest] + "…"
    # Before it is cut, or a URL's login may no longer look like one.
    value = redact(value[:_LONGEST_URL]) + value[_LONGEST_URL:]
    shown = "".join(
        " " if c.isspace() else c if c.isprintable() else repr(c)[1:-1] for c in value[:longest]
    )
    return f"'{shown}…' ({len(value):,} characters)" if len(value) > longest else f"'{shown}'"


def counted(number: float, noun: str) -> str:
    """A number with its noun, in the singular or the plural.

    >>> print(counted(1, "use"), counted(1200, "article"))
    1 use 1,200 articles
    """
    return f"{int(number):,} {noun}{'s' * (int(number) != 1)}"
