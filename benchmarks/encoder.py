"""What a pretrained encoder adds to search, on two small samples, at several weights."""

import warnings

import numpy as np
import pandas as pd

import xdomain_dask as xd
from benchmarks.documents import read
from benchmarks.harness import parser_for, print_table
from benchmarks.titles import reciprocal_rank

WEIGHTS = 0, 0.3, 0.5, 0.7, 1
# Each newsgroup's name in plain words.
TOPICS = {
    "alt.atheism": "atheism",
    "comp.graphics": "computer graphics",
    "comp.os.ms-windows.misc": "Microsoft Windows",
    "comp.sys.ibm.pc.hardware": "IBM PC hardware",
    "comp.sys.mac.hardware": "Mac hardware",
    "comp.windows.x": "X Window System",
    "misc.forsale": "for sale",
    "rec.autos": "automobiles",
    "rec.motorcycles": "motorcycles",
    "rec.sport.baseball": "baseball",
    "rec.sport.hockey": "hockey",
    "sci.crypt": "cryptography",
    "sci.electronics": "electronics",
    "sci.med": "medicine",
    "sci.space": "space",
    "soc.religion.christian": "Christian religion",
    "talk.politics.guns": "gun politics",
    "talk.politics.mideast": "Middle East politics",
    "talk.politics.misc": "politics",
    "talk.religion.misc": "religion",
}


def build(articles, name, args):
    """Each study has the domains "base" and "target", and reads nothing but the texts."""
    return xd.build(
        articles[["id", "text", "half"]],
        args.work / f"encoder-{name}-{args.encoder.rpartition('/')[2]}.study",
        by="half",
        pairs=[("base", "target")],
        encoder=args.encoder,
        config={"embeddings": {"epochs": 5}},
        workers=args.workers,
    )


def topics(args):
    """A newsgroup's name should find its posts, which are read without their headers."""
    posts = pd.read_json(args.data / "labelled/20newsgroups.jsonl.gz", lines=True)
    posts = posts.assign(text=posts["text"].str.partition("\n\n")[2]).drop_duplicates("text")
    posts = posts[posts["text"].str.len() > 100].groupby("label").sample(40, random_state=0)
    study = build(posts.assign(half=np.resize(["base", "target"], len(posts))), "topics", args)
    labels, gains = posts.set_index("id")["label"], 1 / np.log2(np.arange(10) + 2)

    def ndcg(label, weight):
        ids = study.search(TOPICS[label], encoder_weight=weight)["id"]
        return gains[: len(ids)] @ (labels[ids] == label).to_numpy() / gains.sum()

    return {w: np.mean([ndcg(label, w) for label in TOPICS]) for w in WEIGHTS}


def titles(args):
    """A title should find its own article's body, across a bridge."""
    articles = read(args.data / "pm_transcripts", ["2008-2013"])["2008-2013"]
    articles = articles.drop_duplicates("text").drop_duplicates("title", keep=False)
    articles = articles.dropna(subset="title").sample(600, random_state=0)
    study = build(articles.assign(half=np.repeat(["base", "target"], [150, 450])), "titles", args)
    bridge, asked = study.bridge("base", "target"), articles[150:450]
    questions = list(zip(asked["title"], asked["id"], strict=True))
    return {
        w: np.mean([reciprocal_rank(bridge, *each, encoder_weight=w) for each in questions])
        for w in WEIGHTS
    }


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    warnings.simplefilter("ignore", xd.XDomainWarning)
    print_table("Topics, nDCG@10 by the encoder's weight", [topics(args)])
    print_table("Titles, MRR by the encoder's weight", [titles(args)])


if __name__ == "__main__":
    main()
