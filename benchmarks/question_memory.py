"""Each corpus question's peak memory, in one domain of a study and in the whole of it."""

import argparse
import multiprocessing
import resource

import xdomain_dask as xd
from benchmarks.harness import print_table

QUESTIONS = {
    "Opening the study": lambda study, part, words: None,
    "50 sorted lines of 250 common words": lambda s, part, words: s.concordance(
        words, part, sort="left"
    ),
    "50 sorted lines of `government`": lambda s, part, _: s.concordance(
        "government", part, sort="left"
    ),
    "Collocates of `the`": lambda study, part, _: study.collocates("the", part),
    "Trigrams": lambda study, part, _: study.wordlist(part, n=3),
}


def measure(name, store, domain, words):
    """The words asked, and the megabytes of this process at its largest."""
    study = xd.open(store)
    QUESTIONS[name](study, part := study.select(domain), words)
    return part.words, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("domain", help="one with about a tenth of the words")
    args = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        words = pool.apply(common_words, (args.store, args.domain))
        rows = []
        for name in QUESTIONS:
            sizes = (pool.apply(measure, (name, args.store, d, words)) for d in (args.domain, None))
            rows.append({"Question": name} | {f"{n:,} words, MB": peak for n, peak in sizes})
    print_table("Peak memory of a new process", rows)


def common_words(store, domain):
    return "|".join(xd.open(store).wordlist(domain, k=250)["term"])


if __name__ == "__main__":
    main()
