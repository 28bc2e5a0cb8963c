"""A build of 290 million real words, with a worker killed on the way, beside the dry run.

`--corpora` is a folder with four subfolders: `court` and `ecco` as `benchmarks.court` and
`benchmarks.ecco` write them, and the TEI files of `dingler` and of GermaParl as `bundestag`.
"""

import argparse
from pathlib import Path

import numpy as np

import xdomain_dask as xd
from benchmarks.harness import machine, print_table
from benchmarks.watch import beside_dry_run, dry_run, watched_build

PERIODS = [
    "1700-1769",
    "1770-1800",
    "1820-1869",
    "1870-1931",
    "1955-1984",
    "1985-2005",
    "2006-2025",
]
COURT = "court/2006-2025", "court/1955-1984"


def build(args):
    flags = [args.corpora, "--by", "corpus", "--path-pattern", "{corpus}/*", *args.flags]
    flags += [f"--period={period}" for period in PERIODS]
    store = args.work / "real.study"
    stages = watched_build(store, *flags, kill_after="terms")
    print_table(machine(), beside_dry_run(stages, dry_run(store, *flags), store))
    domains = xd.open(store).status()["domains"]
    shown = "articles", "tokens", "terms"
    rows = [{"Domain": name} | {key: own[key] for key in shown} for name, own in domains.items()]
    print_table("Domains", rows)


def maps(args):
    """Shared words that are no anchors should map to themselves. Their MRR, by frequency."""
    bridge = xd.open(args.work / "real.study").bridge(*COURT)
    ours, theirs = bridge.source.vocabulary, bridge.destination.vocabulary
    same = ours.ids_in(theirs)
    is_free = same >= 0
    is_free[bridge.mapping.anchors[:, 0]] = False
    uses = np.minimum(ours.counts, theirs.counts[same])
    rng, rows = np.random.default_rng(0), []
    for least, most in ((5, 9), (10, 29), (30, 10**9)):
        band = np.flatnonzero(is_free & (uses >= least) & (uses <= most))
        terms = np.sort(rng.permutation(band)[:3000])
        found = {}
        for method in ("global", "cluster"):
            ranks = []
            for block in np.array_split(terms, 20):
                scores = bridge.pair.vectors(block, method) @ bridge.pair.space(method).T
                ranks += list((scores >= scores[np.arange(len(block)), same[block], None]).sum(1))
            found[method] = 1 / np.array(ranks)
        gain = found["cluster"] - found["global"]
        rows.append(
            {"Uses in both, at least": least, "Words": len(terms)}
            | {method: each.mean() for method, each in found.items()}
            | {"Gain": gain.mean(), "± 95%": 1.96 * gain.std(ddof=1) / len(gain) ** 0.5}
        )
    print_table(f"{len(bridge.mapping.anchors):,} anchors, {len(theirs):,} target terms", rows)


def main():
    parts = {part.__name__: part for part in (build, maps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the study, reused")
    parser.add_argument("--only", action="append", choices=list(parts))
    parser.add_argument("flags", nargs="*", help="after --, further flags for the build")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.only or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
