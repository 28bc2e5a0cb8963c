"""The quality of counterparts on each gold set, by each method, and of their confidences."""

import numpy as np
import pandas as pd

from benchmarks.harness import GOLD, gold_parser, gold_studies, print_table

ASKED = {
    "global": {"method": "global"},
    "cluster": {"method": "cluster"},
    "fused": {},
    "fused, exclude_self": {"exclude_self": True},
}
RENAMED_SETS = ["pm_offices", "pm_things", "places"]
BINS = 5


def by_confidence(rows):
    """First answers in bins of equal size: their mean confidence, and the share that is right."""
    rows = rows[rows["known"]].sort_values("confidence")
    rows = rows.assign(right=(rows["rank"] == 1).fillna(False).astype(float))
    return rows.groupby(np.arange(len(rows)) * BINS // len(rows))[["confidence", "right"]].mean()


def report(studies, methods):
    evaluations = {
        label: {
            name: study.evaluate(GOLD / f"{name}.csv", **how) for name, study in studies.items()
        }
        for label, how in ASKED.items()
        if how.get("method", "fused") in methods
    }
    for figure in ("mrr", "p@1"):
        rows = [
            {"Method": label} | {name: each.summary[figure][0] for name, each in by_set.items()}
            for label, by_set in evaluations.items()
        ]
        print_table(figure.upper(), rows)
    firsts = {name: each.rows for name, each in evaluations["fused, exclude_self"].items()}
    firsts["first three"] = pd.concat(firsts[name] for name in RENAMED_SETS)
    bins = {name: by_confidence(rows) for name, rows in firsts.items() if name != "pm_stable"}
    print_table("First answers by confidence", bins["first three"].to_dict("records"))
    gaps = {name: (each["confidence"] - each["right"]).abs().mean() for name, each in bins.items()}
    print_table("Mean gap between confidence and the share right", [gaps])


def main():
    parser = gold_parser(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--counts", action="store_true", help="stop the builds before training")
    args = parser.parse_args()
    options = {"preset": args.preset, "config": {"embeddings": {"seed": args.seed}}}
    if args.counts:
        report(gold_studies(args, until="counts", **options), ["fused"])
    else:
        report(gold_studies(args, **options), ["global", "cluster", "fused"])


if __name__ == "__main__":
    main()
