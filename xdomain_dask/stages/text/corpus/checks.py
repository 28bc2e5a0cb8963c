"""What stops a build once its input has been read, and what it warns of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from xdomain_dask.config import CorpusSettings
from xdomain_dask.errors import DamagedStoreError, InputError, counted, quoted, warn
from xdomain_dask.stages.text.corpus.pieces import read_keys
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.catalog import Catalog, rejected_records
from xdomain_dask.store.root import Contents
from xdomain_dask.text.domains import Partition, list_names

# In a small archive a few broken records are a large share, and no sign of a wrong setting.
TOLERATED_REJECTIONS = 20
# Text with spaces has hardly any such tokens, and text without has little else.
UNSEGMENTED_SHARE = 0.1


def check_rejected(study: Contents, tally: Json, first_piece: int, most: float) -> str | None:
    """Refuse input with too many unusable records. Otherwise describe them, if there are any."""
    rejected, wanted = Counter[str](tally["rejected"]), tally["read"] - tally["unwanted"]
    if not rejected:
        return None
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejected.most_common())
    first = next(rejected_records(study, first_piece))
    summary = (
        f"{rejected.total():,} of {wanted:,} records were set aside ({reasons}). The first: "
        f"{first['source']}, line {first['line']}: {first['reason']}"
        + (f" ({first['detail']})." if first["detail"] else ".")
    )
    remedy = "Check --text-field, --date-field and --by"
    if rejected.total() == wanted + tally["repeated"]:
        raise InputError(f"{summary} {remedy}.")
    # Whoever lowers the share means it to the letter.
    tolerated = TOLERATED_REJECTIONS if most >= CorpusSettings.max_rejected_share else 0
    if rejected.total() > max(most * (wanted + tally["repeated"]), tolerated):
        raise InputError(
            f"{summary} That is more than {100 * most:g}%. {remedy}, or accept it with "
            "--set corpus.max_rejected_share=1."
        )
    return f"{summary} `xdomain status --rejected` lists them all."


def check_wanted(tally: Json, examples: Sequence[str], where: Sequence[str]) -> None:
    if tally["repeated"] or tally["removed"]:
        return
    if not tally["read"]:
        raise InputError("The input holds no records. Check that the files are not empty.")
    if where and tally["read"] == tally["unwanted"] + sum(tally["rejected"].values()):
        raise InputError(
            f"No record has {' and '.join(map(quoted, where))}. The first has "
            f"{next(filter(None, examples), 'nothing')}. Correct --where; * stands for any "
            "characters."
        )


def check_periods(domains: Collection[str], partition: Partition, tally: Json) -> None:
    """Refuse a period with no article, unless ``remove`` may have emptied it."""
    filled = {name.rsplit("/", 1)[-1] for name in domains}
    empty = [str(period) for period in partition.periods if str(period) not in filled]
    if not domains and not tally["years"]:
        raise InputError("Every article of this input has been removed from the study.")
    if not domains or (empty and not partition.step and not tally["removed"]):
        first, last = tally["years"]
        raise InputError(
            f"No article falls in {' or '.join(empty)}. The articles' dates run from {first} "
            f"to {last}. Change --period, or check --date-field and any --where."
        )


def warn_of_domain(domain: str, catalog: Json, unsegmented: int) -> None:
    if unsegmented > UNSEGMENTED_SHARE * catalog["tokens"]:
        warn(
            f"The text of {domain} looks unsegmented: it has no spaces between words, so whole "
            "clauses become tokens. Split it first, or use --tokenizer japanese or your own."
        )
    if catalog["renamed"]:
        warn(
            f"{domain} has {counted(catalog['renamed'], 'article')} with an earlier one's id. All "
            "are kept, with #2, #3, ... after the id. If another field holds the ids, name it with "
            "--id-field."
        )


def describe_losses(old: Contents, new: Contents, removed: Sequence[int]) -> str | None:
    """How many of the ``old`` snapshot's articles the ``new`` one lacks, and why."""
    total, now = (sum(d["articles"] for d in c.snapshot.domains.values()) for c in (old, new))
    if old.snapshot.artifacts.get("catalog") == new.snapshot.artifacts.get("catalog"):
        return None
    try:
        before = _article_keys(old)
    except DamagedStoreError:  # A build that repairs the study can only compare the totals.
        return f"{total - now:,} of the study's {total:,} articles" if now < total else None
    after = _article_keys(new)
    lost, unmatched = _unmatched(before, after, "text"), _unmatched(after, before, "text")
    # An article whose text was corrected is still there.
    lost = _unmatched(lost, unmatched[unmatched["heading"] > 0], "heading")
    lost = lost[~lost[["text", "heading"]].isin(np.array(removed, np.uint64)).any(axis=1)]
    if lost.empty:
        return None
    settings, rejected = new.snapshot.settings, new.snapshot.corpus.get("rejected", {})
    absent = ["not in this input", *["left out by --where"] * bool(settings["input"]["where"])]
    absent += ["set aside"] * bool(rejected.keys() - {"exact reprint"})
    is_reprint = lost["text"].isin(after["text"]) & settings["corpus"]["drop_reprints"]
    was_read = lost["text"].isin(read_keys(new.all("shards"), "text"))
    is_outside = was_read & ~lost["text"].isin(after["text"])
    names = ["exact reprints", "outside the periods"]
    reasons = Counter(np.select([is_reprint, is_outside], names, " or ".join(absent)).tolist())
    why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    return (
        f"{len(lost):,} of the study's {total:,} articles ({why}), such as "
        f"{quoted(lost['id'].iloc[0])}, from {list_names([*lost['domain'].unique()], 4)}"
    )


def _article_keys(study: Contents) -> pd.DataFrame:
    catalogs = study.snapshot.artifacts.get("catalog", {})
    tables = [Catalog(study.get("catalog", name)).keys().assign(domain=name) for name in catalogs]
    empty = pd.DataFrame(columns=["text", "heading"], dtype=np.uint64)
    return pd.concat(tables or [empty], ignore_index=True)


def _unmatched(rows: pd.DataFrame, others: pd.DataFrame, key: str) -> pd.DataFrame:
    """The rows left over when each of the ``others`` has cancelled one row with its key."""
    available = others[key].value_counts().reindex(rows[key], fill_value=0).to_numpy()
    return rows[rows.groupby(key).cumcount().to_numpy() >= available]
