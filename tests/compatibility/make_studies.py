"""Write `studies-N.zip` with the release that is on the path. It uses the public API alone.

Never rebuild an archive: the tests need what that release really wrote. The inputs are in it too.
"""

import json
import os
import random
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import xdomain_dask as xd

WORDS = [a + b + c for a in "bdfg" for b in "aeio" for c in "lmn"]
CONFIG = {
    "embeddings": {"dimensions": 4, "epochs": 2, "threads": 1},
    "corpus": {"drop_reprints": True, "block_bytes": 12_000},
}
OPTIONS = {"by": "country", "periods": ["1980-1989"], "config": CONFIG, "progress": False}


def interview(rng, country, number):
    """`JNLST` is only ever a speaker's label, and so no word to a later tokenizer."""
    turns = (
        f"{speaker}: {' '.join(rng.choices(WORDS, k=9))} met Tarn Quell {rng.choice(WORDS)}."
        for speaker in ("JNLST", "PRIME MINISTER") * 2
    )
    text = "\n".join(turns)
    return {"id": f"{country}{number}", "date": "1985-03-04", "country": country, "text": text}


def write_inputs(folder):
    rng = random.Random(0)
    records = [interview(rng, country, n) for n in range(40) for country in ("AUS", "USA")]
    records[0] |= {"title": "First", "desk": {"floor": 3}}
    records[2]["id"] = records[4]["id"]
    del records[6]["id"]
    records[6]["text"] += " gov-\nernment"
    records[8]["date"] = "1999"
    records += [{**records[10], "id": "reprint"}, {"id": "no text", "date": "1985"}]
    odd = [interview(rng, "USA", n) for n in range(40, 45)]
    odd = [{"speech_txt": record.pop("text"), **record} for record in odd]
    odd[0]["date"] = "1980s"
    gone = [interview(rng, "NZL", n) for n in range(30)]
    for name, held in {"main": records, "odd": odd, "gone": gone}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in held))
    for name in ("new", "old"):
        rows = (
            f"{word} {rng.random():.3f} {rng.random():.3f} {rng.random():.3f}" for word in WORDS
        )
        (folder / f"{name}.vec").write_text("\n".join([f"{len(WORDS)} 3", *rows]))
    (folder / "anchors.txt").write_text("\n".join(map(" ".join, pairwise(WORDS[:13]))))


def build_all(format_version):
    xd.build("main.jsonl", "unfinished", until="words", **OPTIONS)
    vectors = {"new": "new.vec", "old": "old.vec"}
    xd.build(None, "imported", vectors=vectors, anchors="anchors.txt", progress=False)
    options = OPTIONS | {"anchors": "anchors.txt", "pairs": ["USA:AUS"], "joint": True}
    if format_version > 1:
        xd.build(["main.jsonl", "gone.jsonl"], "articles", **OPTIONS)
    study = xd.build("main.jsonl", "articles", **options)
    if format_version > 1:
        added = {"add": True, "text_field": "speech_txt", "anchors": "anchors.txt"}
        study = xd.build("odd.jsonl", "articles", progress=False, **added)
    xd.compare(study.bridge("USA", "AUS"), "articles/matches.parquet", k=2, progress=False)
    ids = [id for side in study.bridge("USA", "AUS").article_ids() for id in side]
    recorded = {"articles": [study.article(id) for id in ids], "status": study.status()}
    recorded["rejected"] = study.rejected().to_dict("records")
    Path("articles.json").write_text(json.dumps(recorded))


if __name__ == "__main__":
    from distributed import Client

    version = int(sys.argv[1])
    archive = Path(__file__).resolve().with_name(f"studies-{version}")
    assert not archive.with_suffix(".zip").exists(), "this format already has its studies"
    local = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as work, Client(dashboard_address=None, **local):
        os.chdir(work)
        write_inputs(Path(work))
        build_all(version)
        shutil.make_archive(str(archive), "zip", work)
