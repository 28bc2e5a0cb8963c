"""A build of 130 million real words, with a worker killed on the way, beside the dry run.

`--court` is the output of `benchmarks.court`, and `--dingler` a folder of that journal's volumes.
Each corpus is divided in two.
"""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil

import xdomain_dask as xd
from benchmarks.harness import machine, parser_for, print_table, stage_seconds
from benchmarks.scale import warm_query

EARLY, LATE = "1955-1989", "1990-2025"
HALVES = f"court/{LATE}", f"court/{EARLY}"
JOURNAL = "1820-1869", "1870-1931"


def build_command(args):
    """The corpora are copied into one folder, where their subfolders name the domains."""
    folder = args.work / "corpora"
    for name, source in {"court": args.court, "dingler": args.dingler}.items():
        if not (folder / name).exists():
            shutil.copytree(source, folder / name)
    flags = ["--by", "corpus", "--path-pattern", "{corpus}/*", "--pair", ":".join(HALVES)]
    flags += ["--pair", f"dingler/{JOURNAL[1]}:dingler/{JOURNAL[0]}"]
    flags += [f"--period={period}" for period in (*JOURNAL, EARLY, LATE)]
    flags += [f"--set={each}" for each in args.set]
    store = args.work / "real.study"
    return [sys.executable, "-m", "xdomain_dask", "build", folder, "--store", store, *flags]


def watch(command, log):
    """Each stage's processor seconds and largest worker. A worker is killed during training."""
    cpu, stages, peak, counted, training, killed = {}, {}, 0, 0.0, None, False
    with open(log, "w") as file:
        client = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=file)
    while True:
        is_over, memory = client.poll() is not None, {}
        with suppress(psutil.Error):
            for process in (client, *client.children(recursive=True)):
                cpu[process.pid] = sum(process.cpu_times()[:2])
                memory[process] = process.memory_info().rss
        memory.pop(client, None)
        peak = max([peak, *memory.values()])
        for stage, seconds in stage_seconds(log.read_text()).items():
            if stage not in stages:
                used = sum(cpu.values()) - counted
                stages[stage] = {"Wall s": round(seconds), "CPU s": round(used), "GB": peak / 1e9}
                print(stage, stages[stage], flush=True)
                counted, peak = counted + used, 0
        if "terms" in stages and memory and not killed:
            training = training or sum(cpu.values())
            if killed := sum(cpu.values()) - training > 30:
                max(memory, key=memory.get).kill()
                print("Killed a worker", flush=True)
        if is_over:
            break
        time.sleep(0.5)
    if client.returncode:
        raise SystemExit(log.read_text())
    return stages


def build(args):
    command = build_command(args)
    dry_run = [*command, "--dry-run", "--json", "--workers", "1"]
    plan = {row["stage"]: row for row in json.loads(subprocess.check_output(dry_run))}
    shutil.rmtree(args.work / "real.study", ignore_errors=True)
    rows = [
        {"Stage": stage, **measured, "Estimate, CPU s": round(plan[stage]["seconds"])}
        | {"Estimate, GB": plan[stage]["memory_bytes"] / 1e9}
        | {"Estimate, stored MB": round(plan[stage]["stored_bytes"] / 1e6)}
        for stage, measured in watch(command, args.work / "real.log").items()
    ]
    print_table(machine(), rows)
    domains = xd.open(args.work / "real.study").status()["domains"]
    shown = "articles", "tokens", "terms"
    rows = [{"Domain": name} | {key: own[key] for key in shown} for name, own in domains.items()]
    print_table("Domains", rows)


def maps(args):
    """Shared words that are no anchors should map to themselves. Their MRR, by frequency."""
    bridge = xd.open(args.work / "real.study").bridge(*HALVES)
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


def warm(args):
    """On the journal, whose vocabulary is the largest."""
    bridge = xd.open(args.work / "real.study").bridge(*(f"dingler/{p}" for p in JOURNAL[::-1]))
    terms = bridge.source.vocabulary.terms[500:20_000:100].tolist()
    print_table("A stored term", [warm_query(bridge, terms, terms)])


def main():
    parts = {part.__name__: part for part in (build, maps, warm)}
    parser = parser_for(__doc__)
    parser.add_argument("--dingler", required=True, help="the journal's volumes, in TEI")
    parser.add_argument("--court", required=True, help="the court's arguments, as JSON Lines")
    parser.add_argument("--set", action="append", default=[], help="a setting for the build")
    parser.add_argument("--only", action="append", choices=list(parts))
    args = parser.parse_args()
    for name in args.only or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
