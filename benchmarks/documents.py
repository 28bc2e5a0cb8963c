"""Document search across periods, beside tf-idf and BM25: python benchmarks/documents.py"""

import argparse
import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import bm25s
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import xdomain_dask as xd
from xdomain_dask.methods.precision_recall import average_precision, ranked_hits
from xdomain_dask.text.tokens import BREAK, Tokenizer, word_of

OFFICES = Path(__file__).parent / "gold" / "pm_offices.csv"
EARLY, LATE = "1975-1984", "2010-2019"
METRIC_WEIGHTS = 0.1, 0.3, 1.0


def read(folder, periods):
    """The articles of each period, in the order of the files."""
    files = sorted(folder.glob("*.jsonl.gz"))
    table = pd.concat(pd.read_json(f, lines=True, dtype=False) for f in files)
    years = table["date"].astype(str).str[:4]
    return {period: table[years.between(*period.split("-"))] for period in periods}


def build(inputs, periods, pairs, store, arguments, **documents):
    """Only the documents stage runs again when only its settings differ."""
    return xd.build(
        inputs,
        arguments.work / store,
        periods=list(periods),
        pairs=pairs,
        config={"documents": documents},
        workers=arguments.workers,
        progress=False,
    )


def our_scores(bridge, queries, targets, metric_weight=0.0):
    scores = xd.score_matrix(bridge, metric_weight=metric_weight).compute(scheduler="synchronous")
    return pd.DataFrame(scores, *bridge.article_ids()).reindex(queries["id"], columns=targets["id"])


def tf_idf(queries, targets):
    vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2)
    known = vectorizer.fit_transform(targets)
    return (vectorizer.transform(queries) @ known.T).toarray()


def bm25(queries, targets):
    def words(texts):
        return bm25s.tokenize(list(texts), return_ids=False, show_progress=False)

    index = bm25s.BM25()
    index.index(words(targets), show_progress=False)
    return np.array([index.get_scores(query) for query in words(queries)])


def precisions(scores, relevant):
    """Average precision of each query. An article that the study set aside comes last."""
    return average_precision(ranked_hits(np.nan_to_num(np.asarray(scores), nan=-1), relevant))


def renamed(texts):
    """Give 90% of the words outside the 1,000 commonest a spelling that no other period has."""
    forms = [Tokenizer().forms(text) for text in texts]
    counts = Counter(word_of(form) for text in forms for form in text if form != BREAK)
    rare = sorted(counts, key=lambda word: (-counts[word], word))[1000:]
    chosen = set(np.random.default_rng(0).choice(rare, len(rare) * 9 // 10, replace=False))
    return [
        " ".join(form + "qx" * (word_of(form) in chosen) or "." for form in text) for text in forms
    ]


def countries(arguments, *, rename):
    """A late speech should find the early speeches of its own country."""
    periods = read(arguments.data / "un_debates", [EARLY, LATE])
    if rename:
        periods[EARLY] = periods[EARLY].assign(text=renamed(periods[EARLY]["text"]))
    targets = periods[EARLY]
    queries = periods[LATE][periods[LATE]["country"].isin(targets["country"])]
    relevant = queries["country"].to_numpy()[:, None] == targets["country"].to_numpy()
    scores = {
        "tf-idf": tf_idf(queries["text"], targets["text"]),
        "BM25": bm25(queries["text"], targets["text"]),
    }
    store = "un-renamed" if rename else "un"
    for source, field in (("labels", "country"), ("passages", None)):
        inputs = pd.concat(periods.values())
        study = build(inputs, periods, [(LATE, EARLY)], store, arguments, label_field=field)
        bridge = study.bridge(LATE, EARLY)
        for weight in METRIC_WEIGHTS:
            scores[f"metric from {source}, {weight}"] = our_scores(bridge, queries, targets, weight)
    scores["default"] = our_scores(bridge, queries, targets)
    means = {name: precisions(each, relevant).mean() for name, each in scores.items()}
    print(f"\n{store}: MAP of {len(queries):,} queries\n{pd.Series(means).round(3).to_string()}")


def office_questions(gold, base, target):
    """The base articles whose titles name a query, and which target titles name an answer."""

    def naming(articles, names):
        pattern = rf"\b(?:{'|'.join(map(re.escape, names.split('|')))})\b"
        return articles["title"].str.contains(pattern, case=False, na=False).to_numpy()

    asked = [
        (base[naming(base, row.query)].assign(query=row.query), naming(target, row.answers))
        for row in gold.itertuples()
    ]
    asked = [(queries, relevant) for queries, relevant in asked if relevant.any()]
    relevance = [np.tile(relevant, (len(queries), 1)) for queries, relevant in asked]
    return pd.concat(queries for queries, _ in asked), np.vstack(relevance)


def titled(articles):
    """Each text after its title, repeated as often as a study would count it."""
    titles, texts = articles["title"].fillna(""), articles["text"]
    repeats = 0.1 * texts.str.count(r"\S+") / titles.str.count(r"\S+").clip(lower=1)
    return (titles + " ").str.repeat(repeats.round().clip(1, 10).astype(int)) + texts


def by_headline(bridge, queries, targets):
    def scores(title):
        found = bridge.similar_documents(text=title, k=1000)
        return found.set_index("id")["score"].reindex(targets["id"])

    return [scores(title) for title in queries["title"]]


def offices(arguments):
    """An article about an office holder should find those about the earlier holders."""
    gold = pd.read_csv(OFFICES, keep_default_na=False)
    folder = arguments.data / "pm_transcripts"
    periods = read(folder, sorted({*gold["base"], *gold["target"]}))
    asked = {
        (base, target): office_questions(rows, periods[base], periods[target])
        for (base, target), rows in gold.groupby(["base", "target"])
    }
    rows = []

    def score(name, method):
        for (base, target), (queries, relevant) in asked.items():
            found = precisions(method(base, target, queries, periods[target]), relevant)
            names = f"{base} {target} " + queries["query"].to_numpy(dtype=object)
            rows.append(pd.DataFrame({"method": name, "query": names, "precision": found}))

    def ours(study, how, *options):
        return lambda base, target, *given: how(study.bridge(base, target), *given, *options)

    score("bodies: BM25", lambda _, __, q, t: bm25(q["text"], t["text"]))
    study = build(folder, periods, list(asked), "pm", arguments, title_weight=0)
    score("bodies: ours", ours(study, our_scores))
    score("with titles: BM25", lambda _, __, q, t: bm25(titled(q), titled(t)))
    study = build(folder, periods, list(asked), "pm", arguments)
    score("with titles: ours (default)", ours(study, our_scores))
    for weight in METRIC_WEIGHTS:
        score(f"with titles: metric from passages, {weight}", ours(study, our_scores, weight))
    score("headline as the query: BM25", lambda _, __, q, t: bm25(q["title"], titled(t)))
    score("headline as the query: ours", ours(study, by_headline))

    table = pd.concat(rows)
    by_query = table.groupby(["method", "query"], sort=False)["precision"].mean()
    means = {
        "mean of articles": table.groupby("method", sort=False)["precision"].mean(),
        "mean of names": by_query.groupby("method", sort=False).mean(),
    }
    articles = sum(len(queries) for queries, _ in asked.values())
    print(f"\npm: MAP of {articles:,} articles about {table['query'].nunique()} gold queries")
    print(pd.DataFrame(means).round(3).to_string())


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Nothing in .* matches", xd.XDomainWarning)
    parts = {
        "un": lambda arguments: countries(arguments, rename=False),
        "un-renamed": lambda arguments: countries(arguments, rename=True),
        "pm": offices,
    }
    with tempfile.TemporaryDirectory() as scratch:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
        parser.add_argument("--work", type=Path, default=scratch, help="keep the studies here")
        parser.add_argument("--workers", type=int)
        parser.add_argument("--only", choices=parts)
        arguments = parser.parse_args()
        for name in [arguments.only] if arguments.only else parts:
            parts[name](arguments)
