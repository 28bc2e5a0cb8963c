"""`changes` on planted changes and against people's ratings, and the fitting of its weights.

`--court` is the output of `benchmarks.court`, and `--dingler` a folder of that journal's volumes.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
from lxml import etree
from scipy.optimize import nnls

import xdomain_dask as xd
from benchmarks.harness import PM_PERIODS, build_periods, parser_for, print_table
from benchmarks.planted_changes import as_shuffled_lemmas, plant
from xdomain_dask.change.scores import CHANGE_WEIGHTS, ChangeScorer, weigh
from xdomain_dask.change.sides import Side
from xdomain_dask.change.uses import Uses
from xdomain_dask.corpus.selection import Selection

# Planted senses are cleaner than real ones, so the fit is drawn towards trusting each signal alike.
RIDGE = 2.0


def read_texts(folder, first, last):
    articles = (
        json.loads(line)
        for path in sorted(folder.glob("*.jsonl.gz"))
        for line in gzip.decompress(path.read_bytes()).splitlines()
    )
    return [article["text"] for article in articles if first <= str(article["date"])[:4] <= last]


def build_sides(store, sides, **options):
    rows = [
        {"side": name, "text": t} for name, texts in zip("ab", sides, strict=True) for t in texts
    ]
    study = xd.build(pd.DataFrame(rows), store, by="side", pairs=[("a", "b")], **options)
    return study.bridge("a", "b")


def planted_english(args):
    """Each sentence is an article."""
    rng, years = np.random.default_rng(0), [("1975", "1977"), ("2012", "2019")]
    periods = [read_texts(args.data / "un_debates", *period) for period in years]
    periods, truth = plant([as_shuffled_lemmas(texts, "en", rng) for texts in periods], rng)
    config = {"embeddings": {"epochs": 3}}
    return build_sides(args.work / "planted-en.study", periods, config=config), truth


def planted_german(args):
    """Each period is four long articles."""
    rng, periods = np.random.default_rng(0), []
    for volumes in (range(100, 116), range(330, 335)):
        trees = (etree.parse(args.dingler / f"pj{number}.xml") for number in volumes)
        texts = ["".join(p.itertext()) for tree in trees for p in tree.iterfind(".//{*}body//{*}p")]
        periods.append(as_shuffled_lemmas(texts, "de", rng))
    periods, truth = plant(periods, rng)
    periods = [["\n".join(texts[start::4]) for start in range(4)] for texts in periods]
    return build_sides(args.work / "planted-de.study", periods), truth


def gems(args):
    periods = "1960-1969", "1990-1999"
    study = xd.build(args.court, args.work / "gems.study", periods=periods, pairs=[periods])
    ratings = pd.read_csv(args.data / "labelled" / "gems_change.csv", index_col=0)["rating"]
    return study.bridge(*periods), ratings.rename(str.lower)


def measure(pair, truth):
    """Each word's signals, its ``score``, its ``truth``, and its ``uses`` on its rarer side."""
    sides = [Side([Selection.whole(domain)]) for domain in (pair.base, pair.target)]
    scorer, rows = ChangeScorer(pair, sides), []
    for word, value in truth.items():
        uses = [Uses.of_spelling(side.selections, word) for side in sides]
        signals, _ = scorer.signals(word, uses)
        known = {"score": weigh(signals), "truth": value, "uses": min(map(len, uses))}
        rows += [signals | known] * bool(signals)
    return pd.DataFrame(rows)


def fit(table):
    """Ridge regression on standardised signals, with no negative weight. They add up to 1."""
    table = table.dropna()
    signals = table[list(CHANGE_WEIGHTS)]
    penalty = np.sqrt(RIDGE * len(table)) * np.eye(len(CHANGE_WEIGHTS))
    design = np.r_[(signals - signals.mean()) / signals.std(), penalty]
    wanted = np.r_[table["truth"] - table["truth"].mean(), np.zeros(len(CHANGE_WEIGHTS))]
    weights = nnls(design, wanted)[0] / signals.std()
    return weights / weights.sum()


def report(planted, rated):
    """Each planted set is also scored with weights that were fitted on the others alone."""
    print_table("Weights", [fit(pd.concat(planted.values())).to_dict()])
    for name, table in planted.items():
        weights = fit(pd.concat(other for key, other in planted.items() if key != name))
        signals = table[list(CHANGE_WEIGHTS)]
        table["held out"] = signals.fillna(0) @ weights / (signals.notna() @ weights)
    sets = planted | {f"GEMS, from {n} uses": rated[rated["uses"] >= n] for n in (1, 5, 20)}
    rows = [
        {
            "Set": name,
            "Words": len(table),
            **table.corr("spearman")["truth"].drop(["truth", "uses"]),
        }
        for name, table in sets.items()
    ]
    print_table("Spearman", rows)


def scores(args):
    def measured(build):
        bridge, truth = build(args)
        return measure(bridge.pair, truth)

    report(
        {"English": measured(planted_english), "German": measured(planted_german)}, measured(gems)
    )


def halves(args):
    """Nothing changes between random halves of one period, so nothing should be listed."""
    texts = read_texts(args.data / "pm_transcripts", "2000", "2007")
    order = np.random.default_rng(0).permutation(len(texts))
    sides = [[texts[row] for row in order[start::2]] for start in (0, 1)]
    listed = build_sides(args.work / "halves.study", sides).changes(kind="changed")
    print_table("Random halves", [{"Words listed as changed": listed.attrs["total"]}])


def lists(args):
    """The first 40 of each kind, to be read."""
    un = xd.build(args.data / "un_debates", args.work / "un", periods=["1975-1984", "2010-2019"])
    pm = build_periods(args.data, args.work / "pm-default.study")
    volumes = sorted(args.dingler.glob("pj*.xml"))
    dingler = xd.build(volumes, args.work / "dingler", periods=["1845-1850", "1915-1926"])
    bridges = [study.bridge(*study.domains) for study in (un, dingler)]
    for bridge in (pm.bridge(PM_PERIODS[0], PM_PERIODS[-1]), *bridges):
        table = bridge.changes(40)[["kind", "term", "score", "lost", "gained"]]
        print_table(repr(bridge), table.to_dict("records"))


def main():
    parts = {part.__name__: part for part in (lists, halves, scores)}
    parser = parser_for(__doc__)
    parser.add_argument("--court", help="the court's arguments, as JSON Lines")
    parser.add_argument("--dingler", type=Path, help="the journal's volumes, in TEI")
    parser.add_argument("--only", action="append", choices=list(parts))
    args = parser.parse_args()
    for name in args.only or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
