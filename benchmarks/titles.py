"""A title must find its own article, beside BM25. The articles are searched without their titles.

The target is a random half of one period, and the titles are asked from the other half's domain.
"Renamed" respells the target's rarer words as in `benchmarks.documents`.
"""

import warnings

import numpy as np
import pandas as pd

import xdomain_dask as xd
from benchmarks.documents import bm25, read, renamed
from benchmarks.harness import parser_for, print_table

DEPTH = 100


def ours(bridge, title, own):
    try:
        ids = bridge.similar_documents(text=title, k=DEPTH)["id"].tolist()
    except xd.XDomainError:
        return 0.0
    return 1 / (ids.index(own) + 1) if own in ids else 0.0


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--period", default="2008-2013")
    parser.add_argument("--titles", type=int, default=300)
    args = parser.parse_args()
    articles = read(args.data / "pm_transcripts", [args.period])[args.period]
    articles = articles.drop_duplicates("text").sample(frac=1, random_state=0)
    base, target = articles[::2], articles[1::2].reset_index(drop=True)
    halves = {"base": base, "as written": target}
    halves["renamed"] = target.assign(text=renamed(target["text"]))
    inputs = pd.concat(
        pd.DataFrame({"id": own["id"] + name, "text": own["text"], "half": name})
        for name, own in halves.items()
    )
    pairs = [("base", name) for name in list(halves)[1:]]
    study = xd.build(inputs, args.work / f"titles-{args.period}.study", by="half", pairs=pairs)
    asked = target.dropna(subset="title").drop_duplicates("title", keep=False)[: args.titles]
    titles, rows = asked["title"].str.replace(r'["“”|*]', " ", regex=True), []
    warnings.simplefilter("ignore", xd.XDomainWarning)
    for _, name in pairs:
        scores = bm25(titles, halves[name]["text"])
        ranks = (scores >= scores[np.arange(len(asked)), asked.index, None]).sum(axis=1)
        theirs = np.mean((ranks <= DEPTH) / ranks)
        bridge = study.bridge("base", name)
        own = np.mean(
            [ours(bridge, *each) for each in zip(titles, asked["id"] + name, strict=True)]
        )
        rows.append({"Target": name, "BM25": theirs, "Ours": own, "Ratio": own / theirs})
    print_table(f"MRR of {len(asked)} titles among {len(target):,} articles", rows)


if __name__ == "__main__":
    main()
