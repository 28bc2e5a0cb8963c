"""Warm queries against a stored term's time, and in a large domain against a small one."""

import statistics
import time

import xdomain_dask as xd
from benchmarks.harness import build_periods, parser_for, print_table

ROUNDS = 15
# Everyday English of several frequencies, so that any corpus can be asked.
TERMS = ["water", "school", "contract", "doctor", "property"]
PHRASES = ["national security", "public interest", "at the same time", "immigra*", "tax|taxes"]


def questions(study, base, target, year):
    bridge = study.bridge(base, target)
    return {
        "stored term": (TERMS, bridge.counterparts),
        "phrase": (PHRASES, bridge.counterparts),
        "near": (TERMS, lambda query: bridge.counterparts(query, near="state|law|money")),
        "target_years": (TERMS, lambda query: bridge.counterparts(query, target_years=year)),
        "concordance of 50": (PHRASES, lambda query: study.concordance(query, base)),
        "the same, sorted left": (PHRASES, lambda q: study.concordance(q, base, sort="left")),
        "frequency by year": (PHRASES, lambda query: study.frequency(query, "year", base)),
    }


def milliseconds(asked):
    """The median processor time of each kind. They take turns, and the first round only warms."""
    times = {key: [] for key in asked}
    for _ in range(ROUNDS + 1):
        for key, (queries, ask) in asked.items():
            started = time.process_time()
            for query in queries:
                ask(query)
            times[key].append(1000 * (time.process_time() - started) / len(queries))
    return {key: statistics.median(own[1:]) for key, own in times.items()}


def main():
    parser = parser_for(__doc__)
    parser.add_argument(
        "--large", nargs=4, metavar=("STORE", "BASE", "TARGET", "YEAR"), help="a bridge to compare"
    )
    args = parser.parse_args()
    small = build_periods(args.data, args.work / "pm-default.study")
    bridges = {"small": (small, "2008-2013", "1983-1991", 1990)}
    if args.large:
        bridges["large"] = xd.open(args.large[0]), *args.large[1:]
    asked = {size: questions(*given) for size, given in bridges.items()}
    took = milliseconds({(size, kind): q for size, own in asked.items() for kind, q in own.items()})
    rows = []
    for kind in asked["small"]:
        own = took["small", kind]
        rows.append({"Query": kind, "ms": own, "Times a term": own / took["small", "stored term"]})
        if args.large:
            rows[-1]["Large against small"] = took["large", kind] / own
    words = [study.domain(base).vocabulary.tokens for study, base, *_ in bridges.values()]
    print_table(f"Warm queries, from {' and '.join(f'{n:,}' for n in words)} words", rows)


if __name__ == "__main__":
    main()
