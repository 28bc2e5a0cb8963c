"""`changes` against people's ratings, on planted changes, and on halves where nothing changed.

`--court` is the output of `benchmarks.court`, and `--dingler` a folder of that journal's volumes.
"""

import gzip
import json
import re
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import xdomain_dask as xd
from benchmarks.harness import PM_PERIODS, build_periods, parser_for, print_table

WORD = re.compile(r"[^\W\d_]+")
USES = (60, 150, 400, 1000)
PLANTED_A_BAND = 10


def plant(first, second, shares, rng):
    """``second`` with some words used in the sense of another of like frequency.

    Each chosen word takes the places of its donor in a share of the articles, and gives up its
    own there. Returns the new texts, and each word's share.
    """
    counts = [Counter(w for text in half for w in WORD.findall(text)) for half in (first, second)]
    spread = Counter(w for text in second for w in set(WORD.findall(text)))
    swaps = {}
    for uses in USES:
        band = sorted(
            word
            for word, count in counts[1].items()
            if 0.8 * uses < min(count, counts[0][word]) < 1.25 * uses
            and len(word) > 3
            and spread[word] > max(40, count / 4)
            and counts[1][word.swapcase()[0] + word[1:]] < count / 10
            and word[0].islower()
        )
        chosen = rng.permutation(band)[: 2 * PLANTED_A_BAND].tolist()
        swaps |= dict(zip(chosen[::2], chosen[1::2], strict=False))
    share_of = dict(zip(swaps, np.resize(shares, len(swaps)), strict=True))

    def rewritten(text):
        active = {word: donor for word, donor in swaps.items() if rng.random() < share_of[word]}
        names = {word: f"{word}xq" for word in active} | {d: w for w, d in active.items()}
        return WORD.sub(lambda found: names.get(found[0], found[0]), text)

    return [rewritten(text) for text in second], pd.Series(share_of)


def build_halves(store, texts, versions):
    """Random halves `a` and `b`, and `b` again for each of ``versions``' shares of planting."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(texts))
    domains = {name: [texts[i] for i in order[start::2]] for start, name in enumerate("ab")}
    planted = {}
    for name, shares in versions.items():
        domains[name], planted[name] = plant(domains["a"], domains["b"], shares, rng)
    rows = [{"half": name, "text": text} for name, own in domains.items() for text in own]
    pairs = [("a", name) for name in domains if name != "a"]
    return xd.build(pd.DataFrame(rows), store, by="half", pairs=pairs), planted


def score_halves(title, study, planted):
    untouched = study.bridge("a", "b").changes(100, kind="changed")
    listed = set(study.bridge("a", "whole").changes(50, kind="changed")["term"])
    scores = study.bridge("a", "graded").changes(terms=planted["graded"].index).set_index("term")
    graded = spearmanr(scores["score"], planted["graded"][scores.index], nan_policy="omit")
    found = {
        "Listed between untouched halves": len(untouched),
        "Planted": len(planted["whole"]),
        "Among the first 50": len(listed & set(planted["whole"].index)),
        "Spearman with the share planted": graded.statistic,
    }
    print_table(title, [found])


VERSIONS = {"whole": [1.0], "graded": [0, 0.25, 0.5, 0.75, 1]}


def pm_texts(data, first, last):
    articles = (
        json.loads(line)
        for path in sorted((data / "pm_transcripts").glob("*.jsonl.gz"))
        for line in gzip.decompress(path.read_bytes()).splitlines()
    )
    return [each["text"] for each in articles if first <= str(each["date"])[:4] <= last]


def halves(args):
    texts = pm_texts(args.data, "2000", "2007")
    score_halves("PM Transcripts", *build_halves(args.work / "halves.study", texts, VERSIONS))


def lemmatised(args):
    """German lemmas in lower case and without punctuation, as such corpora are handed out."""
    import simplemma

    volumes = [args.dingler / f"pj{number}.xml" for number in range(200, 230)]
    read = xd.build(volumes, args.work / "volumes.study", every="100y", until="corpus")
    catalog = read._domain(read.domains[0]).catalog  # The public one wants a finished build.
    lemma = cache(lambda word: simplemma.lemmatize(word, "de").lower())
    texts = [
        " ".join(map(lemma, WORD.findall(article["text"])))
        for article in catalog.articles(list(range(len(catalog.headings))))
    ]
    study = build_halves(args.work / "lemmas.study", texts, VERSIONS)
    score_halves("Dingler's journal, lemmatised", *study)


def gems(args):
    periods = "1960-1969", "1990-1999"
    study = xd.build(args.court, args.work / "gems.study", periods=periods, pairs=[periods])
    rated = pd.read_csv(args.data / "labelled" / "gems_change.csv", index_col=0).iloc[:, 0]
    found = study.bridge(*periods).changes(terms=rated.index)
    found["rating"] = rated.rename(str.lower)[found["term"].str.lower()].to_numpy()
    rows = []
    for least in (1, 5, 20):
        own = found[found[["base_count", "target_count"]].min(axis=1) >= least].dropna(
            subset="score"
        )
        rho = spearmanr(own["score"], own["rating"]).statistic
        rows.append({"Uses on each side, at least": least, "Words": len(own), "Spearman": rho})
    print_table("GEMS", rows)


def lists(args):
    """The first 25, to be read."""
    periods = "1975-1984", "2010-2019"
    un = xd.build(args.data / "un_debates", args.work / "un", periods=periods)
    pm = build_periods(args.data, args.work / "pm-default.study")
    for bridge in (pm.bridge(PM_PERIODS[0], PM_PERIODS[-1]), un.bridge(*periods)):
        found = bridge.changes(25, kind="changed")[["term", "score", "lost", "gained"]]
        print_table(repr(bridge), found.to_dict("records"))


def main():
    parts = {part.__name__: part for part in (lists, halves, gems, lemmatised)}
    parser = parser_for(__doc__)
    parser.add_argument("--court", help="the court's arguments, as JSON Lines")
    parser.add_argument("--dingler", type=Path, help="the journal's volumes, in TEI")
    parser.add_argument("--only", action="append", choices=list(parts))
    args = parser.parse_args()
    for name in args.only or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
