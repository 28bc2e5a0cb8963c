"""The one place that packs a token into an integer, its *code*, and unpacks it.

From the top, a code holds a number, two bits of letter case, and one bit that says whether a
break (punctuation, a blank line, a new turn or a new article) came before the token. The number
names the token's word in running text, and its place in a word's list of occurrences. Codes sort
by their numbers.

>>> codes = pack(np.array([7, 9]), np.array([Case.TITLE, Case.LOWER]), np.array([True, False]))
>>> number_of(codes).tolist(), case_of(codes).tolist(), after_break(codes).tolist()
([7, 9], [1, 0], [True, False])
"""

from __future__ import annotations

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FLAG_BITS = 3
_FLAGS = (1 << _FLAG_BITS) - 1

Codes = NDArray[Any]


class Case(IntEnum):
    LOWER = 0
    TITLE = 1
    UPPER = 2
    MIXED = 3

    @classmethod
    def of(cls, form: str) -> Case:
        if form == form.lower():
            return cls.LOWER
        if form == form.capitalize():
            return cls.TITLE
        return cls.UPPER if form == form.upper() else cls.MIXED


def pack(numbers: Any, cases: Any = 0, breaks: Any = False) -> Any:
    """Codes from arrays or plain integers. ``pack(n)`` is the lowest code with the number n."""
    return numbers << _FLAG_BITS | (cases << 1 | breaks)


def number_of(codes: Codes) -> Codes:
    return codes >> _FLAG_BITS


def case_of(codes: Codes) -> Codes:
    """Each token's :class:`Case`."""
    return codes >> 1 & 3


def after_break(codes: Codes) -> NDArray[np.bool_]:
    """True for the tokens that no phrase may run into."""
    return (codes & 1).astype(bool)


def with_numbers(codes: Codes, numbers: Codes) -> Codes:
    """The same cases and breaks under other numbers."""
    return numbers << _FLAG_BITS | codes & _FLAGS


def with_breaks(codes: Codes, breaks: NDArray[np.bool_]) -> Codes:
    """The same tokens, with a break added wherever ``breaks`` is true."""
    return codes | breaks
