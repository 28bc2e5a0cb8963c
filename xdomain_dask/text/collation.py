"""Words without their accents, for dictionary order and for near spellings."""

from __future__ import annotations

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

_PLAIN_LETTERS = {
    **dict.fromkeys(range(0x300, 0x370)),  # The accents of Latin, Greek and Cyrillic letters.
    # Unicode does not take these apart.
    **str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i"}),
    **str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"}),
}


def unaccented(word: str) -> str:
    """A word in lower case, without its accents.

    >>> unaccented("canción"), unaccented("łódź")
    ('cancion', 'lodz')
    """
    return unicodedata.normalize(
        "NFC", unicodedata.normalize("NFD", word).translate(_PLAIN_LETTERS)
    )


def accented_words(words: pa.Array) -> dict[str, list[str]]:
    """The words that have accents, under their spelling without them."""
    groups: dict[str, list[str]] = {}
    for word in words.filter(pc.invert(pc.string_is_ascii(words))).to_pylist():
        if (plain := unaccented(word)) != word:
            groups.setdefault(plain, []).append(word)
    return groups


def collation_keys(words: pa.Array) -> pa.Array:
    """Strings that sort as a dictionary sorts these words: accents only break ties.

    >>> words = pa.array(["zoo", "été", "etes", "ete"])
    >>> words.take(pc.sort_indices(collation_keys(words))).to_pylist()
    ['ete', 'été', 'etes', 'zoo']
    """
    has_accents = pc.invert(pc.string_is_ascii(words))
    keys = [f"{unaccented(word)}\1{word}" for word in words.filter(has_accents).to_pylist()]
    return pc.replace_with_mask(words, has_accents, pa.array(keys, words.type))
