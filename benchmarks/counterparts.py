"""The quality of counterparts: each gold set, what each signal adds, confidence, and `changes`."""

import gzip
import json
import re

import numpy as np
import pandas as pd

import xdomain_dask as xd
from benchmarks.harness import GOLD, TERMS_ONLY, build_periods, parser_for, print_table
from xdomain_dask.methods.ranking import best_of
from xdomain_dask.methods.scores import rank_of_answer

SETS = {"pm_offices": "mrr", "pm_things": "mrr", "places": "mrr", "pm_stable": "p@1"}
CHANGED_SETS = list(SETS)[:3]
SWAPS = 20


def options(args):
    return {"preset": args.preset, "config": TERMS_ONLY}


def heading(name):
    return f"{name} {SETS[name].upper()}"


def methods_table(evaluations):
    rows = []
    for method in ("global", "cluster", "fused"):
        row = {"Method": method}
        for name, evaluation in evaluations.items():
            summary = evaluation.summary
            own = summary[(summary["subset"] == "all") & (summary["method"] == method)].iloc[0]
            cell = f"{own[SETS[name]]:.3f}"
            if SETS[name] == "mrr":
                cell += f" ({own['mrr_low']:.2f}-{own['mrr_high']:.2f})"
            if SETS[name] == "mrr" and method == "cluster":
                cell += f", p = {own['p_value']:.2f}"
            row[heading(name)] = cell
        rows.append(row)
    return rows


def variants(bridge, query):
    """The fused scores, then without each signal, then with the global map for the clusters'."""
    term = bridge.source.id_of(query)
    signals = bridge.ranker.signals(term)
    total = sum(signals.values())
    yield "all signals", total
    for name, values in signals.items():
        yield f"without {name}", total - values
    cosines = bridge.ranker.scores(np.array([term]), "global")[0]
    yield "global map in place of the clusters'", total - signals["map"] + cosines


def signals_table(studies):
    table = {}
    for name, study in studies.items():
        gold = pd.read_csv(GOLD / f"{name}.csv", keep_default_na=False)
        for row in gold.itertuples():
            bridge = study.bridge(row.base, row.target)
            for label, scores in variants(bridge, row.query) if row.query in bridge else ():
                terms = bridge.destination.vocabulary.written[best_of(scores, 100)]
                rank = rank_of_answer(terms, row.answers.split("|")) or np.inf
                score = 1 / rank if SETS[name] == "mrr" else float(rank == 1)
                line = table.setdefault(label, {"Score": label})
                line[heading(name)] = line.get(heading(name), 0.0) + score / len(gold)
    return list(table.values())


def confidence_table(evaluations):
    rows = pd.concat(evaluations[name].rows for name in CHANGED_SETS)
    rows = rows[(rows["method"] == "fused") & rows["known"]]
    rows = rows.assign(right=(rows["rank"] == 1).fillna(False).astype(float))
    thirds = pd.qcut(rows["confidence"], 3, labels=["least confident", "middle", "most confident"])
    return [
        {"Third": label, "Mean confidence": own["confidence"].mean(), "Right": own["right"].mean()}
        for label, own in rows.groupby(thirds, observed=True)
    ]


def swapped_words_found(args, study):
    """Swap pairs of mid-frequency words in one period, and count those that `changes` lists."""
    early, late = "1983-1991", "2014-2018"
    ours, theirs = study.domain(early).vocabulary, study.domain(late).vocabulary
    candidates = [
        term
        for term, count in zip(ours.terms, ours.counts, strict=True)
        if term.isalpha() and term in theirs.ids
        if min(count, other := theirs.counts[theirs.ids[term]]) >= 100 and max(count, other) <= 1000
    ]
    words = np.random.default_rng(0).choice(candidates, 2 * SWAPS, replace=False).tolist()
    swap = dict(zip(words, words[SWAPS:] + words[:SWAPS], strict=True))
    pattern = re.compile(rf"\b({'|'.join(words)})\b", re.IGNORECASE)

    records = []
    for decade in ("1980s", "1990s", "2010s"):
        with gzip.open(args.data / "pm_transcripts" / f"{decade}.jsonl.gz") as file:
            records += map(json.loads, file)
    for record in records:
        if record["date"] >= late[:4]:
            record["text"] = pattern.sub(lambda m: swap[m[1].casefold()], record["text"])
    changed = xd.build(
        records,
        args.work / "swapped.study",
        periods=[early, late],
        pairs=[(early, late)],
        **options(args),
    )
    listed = changed.bridge(early, late).changes(100, kind="changed")["term"].str.casefold()
    return len({*listed} & {*words})


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--skip-changes", action="store_true", help="saves one build")
    args = parser.parse_args()
    periods = build_periods(args.data, args.work / f"pm-{args.preset}.study", **options(args))
    places = xd.build(
        [args.data / "pm_transcripts", args.data / "wh_briefings"],
        args.work / f"places-{args.preset}.study",
        by="country",
        periods=["2009-2012"],
        **options(args),
    )
    studies = {name: places if name == "places" else periods for name in SETS}
    evaluations = {
        name: study.evaluate(GOLD / f"{name}.csv", method=["global", "cluster", "fused"])
        for name, study in studies.items()
    }
    print_table("Methods (95% intervals; p against global)", methods_table(evaluations))
    print_table("What each signal adds", signals_table(studies))
    print_table("First answers by confidence", confidence_table(evaluations))
    maps = [periods.bridge(*pair).mapping.artifact.info["maps"] for pair in periods.bridges]
    print(f"\nCluster maps in a bridge: {min(maps)} to {max(maps)}")
    if not args.skip_changes:
        found = swapped_words_found(args, periods)
        print(f"\nSwapped words in the first 100 changes: {found} of {2 * SWAPS}")


if __name__ == "__main__":
    main()
