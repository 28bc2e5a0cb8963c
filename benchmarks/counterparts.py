"""The quality of counterparts: each gold set, filters, what each signal adds, and confidence."""

import numpy as np
import pandas as pd

import xdomain_dask as xd
from benchmarks.harness import GOLD, build_periods, parser_for, print_table
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.methods.scores import rank_of_answer
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.scorer import Scorer

SETS = {"pm_offices": "mrr", "pm_things": "mrr", "places": "mrr", "pm_stable": "p@1"}
CHANGED_SETS = list(SETS)[:3]
ASKED = {
    "global": {"method": "global"},
    "cluster": {"method": "cluster"},
    "fused": {},
    "fused, exclude_self": {"exclude_self": True},
    # A filter that keeps every use sends a stored term down the path of any other query.
    "fused, through uses": {"years": "1-9999"},
}
BINS = 5


def heading(name):
    return f"{name} {SETS[name].upper()}"


def cell(name, evaluation):
    own = evaluation.summary.iloc[0]
    interval = f" ({own['mrr_low']:.2f}-{own['mrr_high']:.2f})" * (SETS[name] == "mrr")
    return f"{own[SETS[name]]:.3f}{interval}"


def filters_table(study, work):
    for name, column in (("pm_years", "target_years"), ("pm_aspects", "near")):
        gold = pd.read_csv(GOLD / f"{name}.csv", keep_default_na=False)
        gold.drop(columns=column).to_csv(work / "unfiltered.csv", index=False)
        without, with_it = (
            study.evaluate(file).summary["mrr"][0]
            for file in (work / "unfiltered.csv", GOLD / f"{name}.csv")
        )
        yield {"Set": name, "Filter": column, "Without": without, "With": with_it}


def ranks_without_each_signal(bridge, query, answers):
    scorer = Scorer(bridge.ranker, ResolvedQuery(bridge.source, query))
    total, entries = scorer.scores(), scorer.entries
    for name, values in ({"heading": 0} | scorer.signals(np.arange(len(total)))).items():
        heads = dict.fromkeys(entries.heads[top_k(total - values, 300)].tolist())
        things = ([entries.name(h), *map(entries.written, entries.members(h))] for h in heads)
        right = [bool(rank_of_answer(spellings, answers)) for spellings in things][:100]
        yield name, right.index(True) + 1 if any(right) else np.inf


def signals_table(studies):
    table = {}
    for name, study in studies.items():
        gold = pd.read_csv(GOLD / f"{name}.csv", keep_default_na=False)
        for row in gold.itertuples():
            bridge, answers = study.bridge(row.base, row.target), row.answers.split("|")
            ranks = ranks_without_each_signal(bridge, row.query, answers)
            for signal, rank in ranks if row.query in bridge else ():
                score = 1 / rank if SETS[name] == "mrr" else float(rank == 1)
                line = table.setdefault(signal, {"Without": signal})
                line[heading(name)] = line.get(heading(name), 0.0) + score / len(gold)
    return list(table.values())


def by_confidence(rows):
    """First answers in bins of equal size: their mean confidence, and the share that is right."""
    rows = rows[rows["known"]].sort_values("confidence")
    rows = rows.assign(right=(rows["rank"] == 1).fillna(False).astype(float))
    return rows.groupby(np.arange(len(rows)) * BINS // len(rows))[["confidence", "right"]].mean()


def kept_names(name, study):
    gold = pd.read_csv(GOLD / f"{name}.csv", keep_default_na=False)
    found = [
        study.bridge(*pair).counterparts(rows["query"], k=1)
        for pair, rows in gold.groupby(["base", "target"])
    ]
    return {
        "Set": name,
        "Said to keep their name": pd.concat(found)["kept_name"].astype(float).mean(),
    }


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--signals", action="store_true", help="also leave each signal out")
    args = parser.parse_args()
    options = {"preset": args.preset, "config": {"embeddings": {"seed": args.seed}}}
    periods = build_periods(args.data, args.work / f"pm-{args.preset}.study", **options)
    places = xd.build(
        [args.data / "pm_transcripts", args.data / "wh_briefings"],
        args.work / f"places-{args.preset}.study",
        by="country",
        periods=["2009-2012"],
        **options,
    )
    studies = {name: places if name == "places" else periods for name in SETS}
    done = {
        label: {
            name: study.evaluate(GOLD / f"{name}.csv", **how) for name, study in studies.items()
        }
        for label, how in ASKED.items()
    }
    print_table(
        "Methods (95% intervals)",
        [
            {"Method": k, **{heading(n): cell(n, e) for n, e in own.items()}}
            for k, own in done.items()
        ],
    )
    print_table("Filters, MRR", list(filters_table(periods, args.work)))
    rows = {name: done["fused, exclude_self"][name].rows for name in CHANGED_SETS}
    rows["all three"] = pd.concat(rows.values())
    bins = {name: by_confidence(own) for name, own in rows.items()}
    print_table("First answers by confidence", bins["all three"].to_dict("records"))
    gaps = {name: (own["confidence"] - own["right"]).abs().mean() for name, own in bins.items()}
    print_table("Mean gap between confidence and the share right", [gaps])
    print_table("Kept names", [kept_names(name, study) for name, study in studies.items()])
    if args.signals:
        print_table("What each signal adds", signals_table(studies))


if __name__ == "__main__":
    main()
