"""The task that tokenizes one piece of input, and writes each domain's share of it."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field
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
from xdomain_dask.text.dates import year_range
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
    writer = _ShardWriter(part, partition, tokenizer)
    for batch in read(*records):
        writer.add(batch, most_domains)
    return vars(writer.tally)


def check_domains(names: Collection[str], most: int) -> None:
    if len(names) > most:
        some = ", ".join(quoted(name, 30) for name in list(names)[:3])
        raise SettingsError(
            f"The articles fall into {len(names):,} domains or more ({some}, ...), and the limit "
            f"is {most:,}. Give --by a field with fewer values or --every a longer step, or raise "
            "domains.max_domains."
        )


@dataclass
class _Tally:
    """The figures of one piece. ``shards`` holds each one's domain, batch and name."""

    read: int = 0
    outside: int = 0
    unwanted: int = 0
    unwanted_example: str = ""
    lines: int = 0
    years: list[int] = field(default_factory=list)
    shards: list[tuple[str, int, str]] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)
    rejected_tables: list[str] = field(default_factory=list)
    skipped: list[list[str]] = field(default_factory=list)
    places: Counter[str] = field(default_factory=Counter)
    unsegmented: Counter[str] = field(default_factory=Counter)


class _ShardWriter:
    def __init__(self, part: Part, partition: Partition, tokenizer: Tokenizer) -> None:
        self.tally = _Tally()
        self._part, self._partition, self._tokenizer = part, partition, tokenizer
        self._domain_of = cache(self._find_domain)
        self._place_spellings: dict[str, str] = {}

    def add(self, batch: Batch, most_domains: int) -> None:
        tally = self.tally
        tally.read += len(batch.articles) + len(batch.rejected) + batch.unwanted
        tally.lines += batch.lines
        tally.unwanted += batch.unwanted
        tally.unwanted_example = tally.unwanted_example or batch.example
        tally.skipped += map(list, batch.skipped)
        by_domain: dict[str | None, list[Article]] = defaultdict(list)
        rejected = list(batch.rejected)
        for article in batch.articles:
            place = article.place
            if place:  # The stage settles how to spell it, once it has seen all the input.
                tally.places[place] += 1
                place = self._place_spellings.setdefault(place_key(place), place)
            first, last = year_range(article.date) if article.date else (None, None)
            domain = self._domain_of(first, place)
            # A date may begin before a period and end after it, so every year is looked at.
            years = range(first + 1, last + 1) if first and last else ()
            if any(self._domain_of(year, place) != domain for year in years):
                detail = f"{article.date} lies in no one period"
                rejected.append(Rejection(article.source, article.line, "date too vague", detail))
            else:
                by_domain[domain].append(article)
        tally.outside += batch.unwanted + len(by_domain.pop(None, []))
        met = [*(domain for domain, _, _ in tally.shards), *map(str, by_domain)]
        check_domains(dict.fromkeys(met), most_domains)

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
            tally.rejected.update(record.reason for record in rejected)
            records = list(map(asdict, rejected))
            tally.rejected_tables.append(write_rejected(self._part, batch.number, records))

    def _find_domain(self, year: int | None, place: str | None) -> str | None:
        if year:
            years = [year, *self.tally.years]
            self.tally.years = [min(years), max(years)]
        domain = self._partition.domain_of(year, place)
        return domain.name if domain else None

    def _write(
        self, domain: str, batch: int, articles: list[Article], tokenized: Tokenized
    ) -> None:
        def column(name: str) -> pa.Array:
            return pa.array([getattr(article, name) for article in articles], pa.string())

        # Numbered, because a place's name may hold any character.
        name = str(len(self.tally.shards))
        self.tally.shards.append((domain, batch, name))
        tokens, hashes, turns = tokenized
        lemmas = [
            lemma_tags(a.text, a.turns, a.lemmas, self._tokenizer) if a.lemmas else []
            for a in articles
        ]
        headings = {key: column(key) for key in ("id", "date", "title", "source")}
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
        clauses = np.asarray(pc.match_substring_regex(tokens.forms, UNSEGMENTED))
        if clauses.any():
            self.tally.unsegmented[domain] += int(clauses[number_of(tokens.codes)].sum())


def _hashes(texts: Iterable[str | None]) -> NDArray[np.uint64]:
    hashes = (0 if text is None else xxhash.xxh3_64_intdigest(text.encode()) for text in texts)
    return np.fromiter(hashes, np.uint64)


def _markup_of(article: Article) -> str:
    if article.turns is None and article.lemmas is None:
        return "{}"
    return json.dumps({"turns": article.turns, "lemmas": article.lemmas})
