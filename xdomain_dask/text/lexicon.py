"""From the counts of forms to words: their ids, usual spellings and letter case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.text.codes import Case, pack
from xdomain_dask.text.spelling import DOTTED_I
from xdomain_dask.text.tokens import LINE_HYPHEN, dotless, fold, word_of

# Tables of counts are merged once they hold this many rows, about 60 MB.
MERGE_EVERY_ROWS = 2_000_000


def sum_counts(tables: Iterable[pa.Table]) -> pa.Table:
    """Add up tables of form, count and inside, in memory that grows with the forms alone."""

    def merge(pending: list[pa.Table]) -> pa.Table:
        grouped = pa.concat_tables(pending).group_by("form", use_threads=False)
        summed = grouped.aggregate([("count", "sum"), ("inside", "sum")])
        return summed.select(["form", "count_sum", "inside_sum"]).rename_columns(
            ["form", "count", "inside"]
        )

    pending: list[pa.Table] = []
    for table in tables:
        pending.append(table)
        if sum(map(len, pending[1:])) > max(MERGE_EVERY_ROWS, len(pending[0])):
            pending = [merge(pending)]
    return merge(pending)


def build_lexicon(form_counts: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Group forms into words.

    Returns
    -------
    words
        Columns word, written, count and capitals, by falling count and then by spelling.
    forms
        Columns form and code, which holds the word's id and the form's case.
    """
    form_counts = form_counts.sort_by("form")
    forms = form_counts["form"].combine_chunks()
    counts, inside = form_counts["count"].to_numpy(), form_counts["inside"].to_numpy()
    broken = pc.match_substring(forms, LINE_HYPHEN).to_numpy(zero_copy_only=False)
    grouped = _in_turkish(forms, _words_of(forms, counts, broken)).dictionary_encode()
    group = grouped.indices.to_numpy()

    words = pa.table({"word": grouped.dictionary, "count": np.bincount(group, counts).astype(int)})
    words = words.append_column("group", pa.array(np.arange(len(words))))
    words = words.sort_by([("count", "descending"), ("word", "ascending")])
    ids = np.argsort(words["group"].to_numpy())[group]

    cases = _cases_of(forms)
    # A clause's first word has a capital whatever it is, so such uses only break ties.
    evidence = inside + counts / counts.sum()
    order = np.lexsort((-evidence, broken, ids))
    usual = order[np.flatnonzero(np.diff(ids[order], prepend=-1))]
    written = pc.replace_substring(forms.take(usual), DOTTED_I, "İ")
    return (
        pa.table(
            {
                "word": words["word"],
                "written": pc.if_else(broken[usual], words["word"], written),
                "count": words["count"],
                "capitals": np.bincount(ids, evidence * (cases != Case.LOWER))
                / np.bincount(ids, evidence),
            }
        ),
        pa.table({"form": form_counts["form"], "code": pack(ids, cases).astype(np.int32)}),
    )


def _words_of(forms: pa.Array, counts: NDArray[np.int64], broken: NDArray[np.bool_]) -> pa.Array:
    """``word_of`` each form. Arrow does those in plain ASCII, which are most."""
    special = pc.invert(pc.string_is_ascii(forms))
    folded = pa.array(map(fold, forms.filter(special).to_pylist()), forms.type)
    words = pc.replace_with_mask(pc.ascii_lower(forms), special, folded)
    if not broken.any():
        return words
    whole: Counter[str] = Counter()
    for word, count in zip(words.to_pylist(), counts.tolist(), strict=True):
        whole[word] += count
    mended = [word_of(form, whole.__getitem__) for form in forms.filter(broken).to_pylist()]
    return pc.replace_with_mask(words, pa.array(broken), pa.array(mended, forms.type))


def _in_turkish(forms: pa.Array, words: pa.Array) -> pa.Array:
    """Read I as the capital of ı in words that the text writes with ı and never with i."""
    with_dotless = set(words.filter(pc.match_substring(words, "ı")).to_pylist())
    if not with_dotless:
        return words
    in_doubt = pc.match_substring_regex(forms, "I($|[^\u0307])")
    certain = set(words.filter(pc.invert(in_doubt)).to_pylist())
    doubted = forms.filter(in_doubt).to_pylist(), words.filter(in_doubt).to_pylist()
    settled = [
        dotless(form) if word not in certain and dotless(form) in with_dotless else word
        for form, word in zip(*doubted, strict=True)
    ]
    return pc.replace_with_mask(words, in_doubt, pa.array(settled, words.type))


def _cases_of(forms: pa.Array) -> NDArray[np.int32]:
    """``Case.of`` each form, in the same way."""
    spellings = pc.ascii_lower(forms), pc.ascii_capitalize(forms), pc.ascii_upper(forms)
    matches = [np.asarray(pc.equal(forms, spelling)) for spelling in spellings]
    cases = np.select(matches, [Case.LOWER, Case.TITLE, Case.UPPER], Case.MIXED).astype(np.int32)
    special = ~np.asarray(pc.string_is_ascii(forms))
    cases[special] = list(map(Case.of, forms.filter(special).to_pylist()))
    return cases
