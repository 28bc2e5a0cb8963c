"""The task that tokenizes one piece of input, and writes each domain's share of it."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.inputs import Article, Batch, Rejection
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.shards import Shard, write_rejected
from xdomain_dask.store.writer import Part
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.domains import Partition, place_key
from xdomain_dask.text.encoding import TAGS, Tokenized, encode, lemma_tags
from xdomain_dask.text.tokens import RULES_VERSION, Tokenizer

# A run this long, in a script written without spaces, is hardly one word.
UNSEGMENTED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{7}"
# The fixed values that shards depend on, for the corpus stage to declare.
PARAMETERS = {"tokenizer": RULES_VERSION, "unsegmented": UNSEGMENTED}


def write_shards(
    partition: Partition,
    tokenizer: Tokenizer,
    most_domains: int,
    read: Callable[..., Iterator[Batch]],
    part: Part,
    *records: Any,
) -> Json:
    writer = _Writer(part, partition, tokenizer, most_domains)
    for batch in read(*records):
        writer.add(batch)
    return writer.figures()


def check_domains(names: Collection[str], most: int) -> None:
    if len(names) > most:
        some = ", ".join(quoted(name, 30) for name in list(names)[:3])
        raise SettingsError(
            f"The articles fall into {len(names):,} domains or more ({some}, ...), and the limit "
            f"is {most:,}. Give --by a field with fewer values or --every a longer step, or raise "
            "domains.max_domains."
        )


class _Writer:
    def __init__(
        self, part: Part, partition: Partition, tokenizer: Tokenizer, most_domains: int
    ) -> None:
        self._most_domains = most_domains
        self._part, self._partition, self._tokenizer = part, partition, tokenizer
        self._domain_of = cache(self._find_domain)
        self._shards: list[tuple[str, int, str]] = []
        self._counts: Counter[str] = Counter(read=0, outside=0, unwanted=0, lines=0)
        self._rejected: Counter[str] = Counter()
        self._rejected_tables: list[str] = []
        self._unsegmented: Counter[str] = Counter()
        self._years: set[int] = set()
        self._skipped: list[list[str]] = []
        self._places: Counter[str] = Counter()
        self._spelling: dict[str, str] = {}
        self._guessed: list[str] = []
        self._unwanted_example = ""

    def add(self, batch: Batch) -> None:
        self._counts.update(read=len(batch.articles) + len(batch.rejected), lines=batch.lines)
        self._counts.update(dict.fromkeys(("read", "outside", "unwanted"), batch.unwanted))
        self._unwanted_example = self._unwanted_example or batch.example
        self._guessed += batch.guessed
        self._skipped += map(list, batch.skipped)
        by_domain: dict[str | None, list[Article]] = defaultdict(list)
        rejected = list(batch.rejected)
        for article in batch.articles:
            place = article.place
            if place:  # The stage settles how to spell it, once it has seen all the input.
                self._places[place] += 1
                place = self._spelling.setdefault(place_key(place), place)
            domain = self._domain_of(article.date and article.date[:4], place)
            if article.last_year and domain != self._domain_of(article.last_year, place):
                detail = f"{article.date}-{article.last_year} lies in no one period"
                rejected.append(Rejection(article.source, article.line, "date too vague", detail))
            else:
                by_domain[domain].append(article)
        self._counts["outside"] += len(by_domain.pop(None, []))
        met = [*(domain for domain, _, _ in self._shards), *map(str, by_domain)]
        check_domains(dict.fromkeys(met), self._most_domains)

        for domain, articles in by_domain.items():
            texts, turns = [a.text for a in articles], [a.turns for a in articles]
            tokenized = encode(texts, self._tokenizer, turns)
            has_words = np.diff(tokenized.tokens.offsets) > 0
            rejected += (
                Rejection(articles[i].source, articles[i].line, "no words", articles[i].text[:40])
                for i in np.flatnonzero(~has_words)
            )
            if len(kept := np.flatnonzero(has_words)):
                chosen = [articles[i] for i in kept]
                self._write(str(domain), batch.number, chosen, tokenized.select(kept))
        if rejected:
            self._rejected.update(record.reason for record in rejected)
            records = list(map(asdict, rejected))
            self._rejected_tables.append(write_rejected(self._part, batch.number, records))

    def figures(self) -> Json:
        return {
            **self._counts,
            "shards": self._shards,
            "rejected": self._rejected,
            "rejected_tables": self._rejected_tables,
            "skipped": self._skipped,
            "places": self._places,
            "guessed": self._guessed,
            "unwanted_example": self._unwanted_example,
            "unsegmented": self._unsegmented,
            "years": [min(self._years), max(self._years)] if self._years else [],
        }

    def _find_domain(self, year: str | None, place: str | None) -> str | None:
        if year:
            self._years.add(int(year))
        domain = self._partition.domain_of(int(year) if year else None, place)
        return domain.name if domain else None

    def _write(
        self,
        domain: str,
        batch: int,
        articles: list[Article],
        tokenized: Tokenized,
    ) -> None:
        def column(name: str) -> pa.Array:
            return pa.array([getattr(article, name) for article in articles], pa.string())

        # Numbered, because a place's name may hold any character.
        name = str(len(self._shards))
        self._shards.append((domain, batch, name))
        tokens, hashes, turns = tokenized
        lemmas = [
            lemma_tags(a.text, a.turns, a.lemmas, self._tokenizer) if a.lemmas else []
            for a in articles
        ]
        headings = {key: column(key) for key in ("id", "date", "last_year", "title", "source")}
        headings |= {
            "line": [article.line for article in articles],
            "tokens": np.diff(tokens.offsets),
            "hash": hashes ^ _hashes(json.dumps(tags) if tags else None for tags in lemmas),
            "text_hash": _hashes(article.text for article in articles),
        }
        bodies = {
            "text": column("text"),
            "fields": [json.dumps(article.fields) for article in articles],
            "markup": list(map(_markup_of, articles)),
        }
        Shard.write(
            self._part,
            name,
            headings=pa.table(headings),
            bodies=pa.table(bodies),
            tokens=tokens,
            tags={"turns": turns, "lemmas": pa.array(lemmas, TAGS)},
        )
        clauses = pc.match_substring_regex(tokens.forms, UNSEGMENTED).to_numpy(zero_copy_only=False)
        if clauses.any():
            self._unsegmented[domain] += int(clauses[number_of(tokens.codes)].sum())


def _hashes(texts: Iterable[str | None]) -> NDArray[np.uint64]:
    hashes = (0 if text is None else xxhash.xxh3_64_intdigest(text.encode()) for text in texts)
    return np.fromiter(hashes, np.uint64)


def _markup_of(article: Article) -> str:
    if article.turns is None and article.lemmas is None:
        return "{}"
    return json.dumps({"turns": article.turns, "lemmas": article.lemmas})
