"""How alike two spellings are, by the pairs of letters that they share."""

from __future__ import annotations

from collections.abc import Iterable
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

# Each pair of letters sets one bit of so many 64-bit words. A word of ten letters fills a twelfth.
SIGNATURE_WORDS = 2


def signatures(spellings: Iterable[str]) -> NDArray[np.uint64]:
    """As (SIGNATURE_WORDS, spellings). A spelling's start and end count as letters."""
    bits: dict[tuple[str, str], int] = {}

    def signature(spelling: str) -> bytes:
        total = 0
        for pair in zip(f" {spelling}", f"{spelling} ", strict=True):
            if pair not in bits:
                bits[pair] = 1 << crc32("".join(pair).encode()) % (64 * SIGNATURE_WORDS)
            total |= bits[pair]
        return total.to_bytes(8 * SIGNATURE_WORDS, "little")

    packed = np.frombuffer(b"".join(map(signature, spellings)), "<u8")
    return packed.reshape(-1, SIGNATURE_WORDS).T.copy()


def dice(one: NDArray[np.uint64], many: NDArray[np.uint64]) -> NDArray[np.float32]:
    """Dice's coefficient of one signature with each of many, from 0 to 1.

    >>> dice(signatures(["wert"]), signatures(["wert", "werth", "ipod"])).round(1).tolist()
    ... # doctest: +ELLIPSIS
    [1.0, 0.6..., 0.0]
    """
    shared, sizes = (
        np.bitwise_count(bits).sum(axis=0, dtype=np.uint8) for bits in (one & many, many)
    )
    return np.float32(2) * shared / (sizes + np.float32(np.bitwise_count(one).sum()))


def is_one_slip(typed: str, meant: str) -> bool:
    """Whether one letter is missing, added, wrong, or swapped with the next.

    >>> is_one_slip("keeting", "keating"), is_one_slip("hwake", "hawke"), is_one_slip("ab", "ba c")
    (True, True, False)
    """
    start = next((i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), None)
    if start is None:
        return abs(len(typed) - len(meant)) == 1
    a, b = typed[start:], meant[start:]
    return a[1:] in (b[1:], b) or a == b[1:] or a[1::-1] + a[2:] == b
