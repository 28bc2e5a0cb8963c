"""A title must find its own article, beside BM25. The articles are searched without their titles.

The target is a random half of one period, and the titles are asked from the other half's domain.
"Renamed" respells the target's rarer words as in `benchmarks.documents`.
"""

import re

import numpy as np
import pandas as pd

import xdomain_dask as xd
from benchmarks.documents import bm25, read, renamed
from benchmarks.harness import parser_for, print_table
from xdomain_dask.errors import collect_warnings

DEPTH = 100


def reciprocal_rank(bridge, title, article, **options):
    words = re.sub(r'["“”|*]', " ", title)
    try:
        ids = bridge.similar_documents(text=words, k=DEPTH, **options)["id"].tolist()
    except xd.XDomainError:
        return 0.0
    return 1 / (ids.index(article) + 1) if article in ids else 0.0


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--period", default="2008-2013")
    parser.add_argument("--titles", type=int, default=300)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    articles = read(args.data / "pm_transcripts", [args.period])[args.period]
    articles = articles.drop_duplicates("text").sample(frac=1, random_state=0)
    base, target = articles[::2], articles[1::2].reset_index(drop=True)
    halves = {"base": base, "as written": target}
    halves["renamed"] = target.assign(text=renamed(target["text"]))
    inputs = pd.concat(
        pd.DataFrame({"id": half["id"] + name, "text": half["text"], "half": name})
        for name, half in halves.items()
    )
    pairs = [("base", name) for name in list(halves)[1:]]
    study = xd.build(
        inputs,
        args.work / f"titles-{args.period}.study",
        by="half",
        pairs=pairs,
        workers=args.workers,
    )
    asked = target.dropna(subset="title").drop_duplicates("title", keep=False)[: args.titles]
    titles, rows = asked["title"], []
    for _, name in pairs:
        scores = bm25(titles, halves[name]["text"])
        ranks = (scores >= scores[np.arange(len(asked)), asked.index, None]).sum(axis=1)
        baseline = np.mean((ranks <= DEPTH) / ranks)
        bridge = study.bridge("base", name)
        questions = zip(titles, asked["id"] + name, strict=True)
        with collect_warnings() as caught:
            default = np.mean([reciprocal_rank(bridge, *each) for each in questions])
        unfit = sum(" fits " in str(warning) for warning in caught) / len(asked)
        rows.append({"Target": name, "BM25": baseline, "Default": default, "Nothing fits": unfit})
    print_table(f"MRR of {len(asked)} titles among {len(target):,} articles", rows)


if __name__ == "__main__":
    main()
