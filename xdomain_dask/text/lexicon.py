"""From the counts of forms to words: their ids, usual spellings and letter case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from xdomain_dask.text.blocks import Case, WordBlock
from xdomain_dask.text.tokens import LINE_HYPHEN, word_of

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
    return merge(pending).sort_by("form")


def build_lexicon(form_counts: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Group forms into words.

    Returns
    -------
    words
        Columns word, written, count and capitals, by falling count and then by spelling.
    forms
        Columns form and code, as :class:`WordBlock` holds it.
    """
    forms = form_counts["form"].to_pylist()
    counts, inside = form_counts["count"].to_numpy(), form_counts["inside"].to_numpy()
    whole: Counter[str] = Counter()
    for form, count in zip(forms, counts.tolist(), strict=True):
        whole[form.casefold()] += count
    grouped = pa.array([word_of(form, whole.__getitem__) for form in forms]).dictionary_encode()
    group = grouped.indices.to_numpy()

    words = pa.table({"word": grouped.dictionary, "count": np.bincount(group, counts).astype(int)})
    words = words.append_column("group", pa.array(np.arange(len(words))))
    words = words.sort_by([("count", "descending"), ("word", "ascending")])
    ids = np.argsort(words["group"].to_numpy())[group]

    cases = np.array([Case.of(form) for form in forms], np.int32)
    # A clause's first word has a capital whatever it is, so such uses only break ties.
    evidence = inside + counts / counts.sum()
    unbroken = np.array([LINE_HYPHEN not in form for form in forms])
    order = np.lexsort((-evidence, ~unbroken, ids))
    usual = order[np.flatnonzero(np.diff(ids[order], prepend=-1))]
    spelt = zip(usual.tolist(), words["word"].to_pylist(), strict=True)
    return (
        pa.table(
            {
                "word": words["word"],
                "written": [forms[form] if unbroken[form] else word for form, word in spelt],
                "count": words["count"],
                "capitals": np.bincount(ids, evidence * (cases != Case.LOWER))
                / np.bincount(ids, evidence),
            }
        ),
        pa.table({"form": form_counts["form"], "code": WordBlock.code(ids, cases)}),
    )
