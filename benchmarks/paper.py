"""The first paper's comparison on `pm_offices`: joint, global and cluster, with each linkage."""

from benchmarks.harness import GOLD, build_periods, pairs_in, parser_for, print_table


def line(label, summary, method):
    row = summary[(summary["subset"] == "all") & (summary["method"] == method)].iloc[0]
    return {
        "Method": label,
        "MRR": row["mrr"],
        "95% interval": f"{row['mrr_low']:.3f}-{row['mrr_high']:.3f}",
        **{f"P@{k}": row[f"p@{k}"] for k in (1, 5, 10, 20, 50)},
        "p against global": "" if method == "global" else row["p_value"],
    }


def main():
    args = parser_for(__doc__).parse_args()
    rows = []
    for linkage in ("ward", "average", "single"):
        # One store serves all three, so they share their vectors.
        study = build_periods(
            args.data,
            args.work / "paper.study",
            preset="paper",
            joint=True,
            pairs=pairs_in("pm_offices"),
            config={"hierarchy": {"linkage": linkage}},
        )
        methods = ["global", "joint", "cluster"]
        summary = study.evaluate(GOLD / "pm_offices.csv", method=methods).summary
        rows = rows or [line(method, summary, method) for method in ("joint", "global")]
        rows.append(line(f"cluster, {linkage} linkage", summary, "cluster"))
    print_table("--preset paper on pm_offices", rows)


if __name__ == "__main__":
    main()
