"""The cluster metric on sentences, documents and plain vectors: python benchmarks/metric.py"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import pair_confusion_matrix
from sklearn.model_selection import train_test_split

from xdomain_dask.estimator import ClusterMetric
from xdomain_dask.methods.precision_recall import cluster_hits, eleven_point_curve, r_precision
from xdomain_dask.vectorizer import TextVectorizer

FOLDS = 5
METHODS = {
    "Euclid": {"shrinkage": 1.0},
    "paper's metric": {},
    "centred cosine": {"shrinkage": 1.0, "cosine": True},
    "metric, cosine": {"cosine": True},
}
# From the authors' slides, which show these columns without headings.
PUBLISHED = pd.DataFrame(
    [
        [0.388, 0.368, 0.450, 0.430],
        [0.359, 0.343, 0.425, 0.409],
        [0.329, 0.318, 0.397, 0.388],
        [0.316, 0.307, 0.379, 0.376],
        [0.343, 0.297, 0.397, 0.365],
    ],
    index=["1%", "2%", "5%", "10%", "20%"],
    columns=pd.MultiIndex.from_product([["R-precision", "11-point"], ["metric", "Euclid"]]),
)


def folds(path, *, train_size, test_size):
    """Training and test texts that share no cluster."""
    texts = pd.read_json(path, lines=True).sample(frac=1, random_state=0)
    for unseen in np.array_split(texts.label.drop_duplicates().to_numpy(), FOLDS):
        tested = texts.label.isin(unseen)
        yield (
            texts[~tested].groupby("label").head(train_size),
            texts[tested].groupby("label").head(test_size),
        )


def retrieval(splits, *, dimensions, joint, **text_options):
    """Mean quality by dimension and method. One SVD a fold serves every dimension."""
    rows = []
    for train, test in splits:
        vectorizer = TextVectorizer(
            n_components=max(dimensions), handle_unknown="zero", **text_options
        )
        seen, unseen = vectorizer.fit_transform(train.text), vectorizer.transform(test.text)
        for size in dimensions:
            together = {"n_components": min(joint, size), "cosine": True}
            for name, options in {**METHODS, f"joint to {joint}, cosine": together}.items():
                metric = ClusterMetric(**options).fit(seen[:, :size], train.label)
                hits = cluster_hits(metric.transform(unseen[:, :size]), test.label)
                rows.append((size, name, eleven_point_curve(hits).mean(), r_precision(hits).mean()))
    table = pd.DataFrame(rows, columns=["dimensions", "method", "11-point", "R-precision"])
    return table.pivot_table(index="dimensions", columns="method", sort=False)


def sentences(folder):
    splits = folds(folder / "clinc150.jsonl.gz", train_size=100, test_size=60)
    table = retrieval(splits, dimensions=[200, 1000], joint=150)["11-point"]
    show("CLINC150, 11-point average precision on unseen clusters", table)
    gain = table["paper's metric"] / table["Euclid"]
    print(f"paper's metric / Euclid at 200 dimensions: {gain[200]:.2f} (published: 1.33)")
    for size, cosine in table["centred cosine"].items():
        print(f"best option / centred cosine at {size}: {table.max(axis=None) / cosine:.2f}")


def documents(folder):
    splits = folds(folder / "20newsgroups.jsonl.gz", train_size=300, test_size=200)
    dimensions = [16 * 300 * percent // 100 for percent in (1, 2, 5, 10, 20)]
    table = retrieval(splits, dimensions=dimensions, joint=30, resample=True, min_df=2)
    for measure in ("11-point", "R-precision"):
        show(f"20 Newsgroups, {measure} on unseen groups", table[measure])
    show("20 Newsgroups, as published", PUBLISHED)


def pair_precision(vectors, labels, *, seed):
    """The share of pairs that k-means puts together which have the same label."""
    found = KMeans(len(set(labels)), init="random", n_init=1, random_state=seed).fit(vectors)
    wrong, right = pair_confusion_matrix(labels, found.labels_)[:, 1]
    return right / (right + wrong)


def clustering(folder):
    rows = []
    for name in ("iris", "wine", "soybean-small", "soybean-large"):
        table = pd.read_csv(folder / f"{name}.csv")
        y = pd.factorize(table.pop("label"))[0]
        X = pd.get_dummies(table).to_numpy(dtype=float)
        learned = ClusterMetric().fit_transform(X, y)
        for seed in range(100):
            seen, unseen = train_test_split(
                np.arange(len(y)), test_size=0.5, stratify=y, random_state=seed
            )
            held_out = ClusterMetric().fit(X[seen], y[seen]).transform(X[unseen])
            cases = [(X, y), (learned, y), (X[unseen], y[unseen]), (held_out, y[unseen])]
            rows.append([name, *(pair_precision(*case, seed=seed) for case in cases)])
    columns = ["set", "Euclid", "metric", "Euclid, held out", "metric, held out"]
    means = pd.DataFrame(rows, columns=columns).groupby("set", sort=False).mean()
    show("k-means, precision of pairs, mean of 100 runs", means)


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sentences, documents, clustering)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.data / "labelled")
