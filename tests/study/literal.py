"""Random corpora, queries and subcorpora, and a literal loop over the raw text that answers them.

Nothing here imports the package.
"""

import fnmatch
import re
import unicodedata
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

FORMS = ["boat", "Boat", "BOAT", "boats", "people", "People", "us", "US", "war", "tax", "taxes"]
FORMS += ["woman", "women", "été", "ete", "zoo", "goes", "went", "long-term", "Straße", "99"]
FORMS += ["the", "the", "the", "of", "of"]
JOINTS = [" "] * 16 + [", ", "; ", "\n", " (", ") ", "  ", "\n\n"]
SPEAKERS = ["Hawke, Robert", "HAWKE,  robert", "Keating, Paul", None]
LABELS = ["JOURNALIST", "PRIME MINISTER"]
# Each date as an archive writes it, with the day, month, year and decade that hold all of it.
DATES = {
    "1984-02-13": ("1984-02-13", "1984-02", 1984, "1980s"),
    "1984-11-02": ("1984-11-02", "1984-11", 1984, "1980s"),
    "1985-03": (None, "1985-03", 1985, "1980s"),
    "1987": (None, None, 1987, "1980s"),
    "1980s": (None, None, None, "1980s"),
    "2011-06-30": ("2011-06-30", "2011-06", 2011, "2010s"),
    "2015-01-01": ("2015-01-01", "2015-01", 2015, "2010s"),
}
UNITS = ("day", "month", "year", "decade")
FIRST_DAYS = {"1985-03": "1985-03-01", "1987": "1987-01-01", "1980s": "1980-01-01"}


def make_records(seed, size):
    rng = np.random.default_rng(seed)

    def prose(most):
        words = rng.choice(FORMS, rng.integers(1, most))
        return "".join(word + rng.choice(JOINTS) for word in words[:-1]) + words[-1] + "."

    def transcript():
        turns = (f"{LABELS[n % 2]}: We {prose(40)}" for n in range(rng.integers(4, 7)))
        return "\n".join(turns)

    records = [
        {
            "id": f"a{number}",
            "date": str(rng.choice(list(DATES))),
            "speaker": SPEAKERS[rng.integers(4)],
            "about": {"tags": ["x", "y"][: number % 3]},
            "text": transcript() if number % 3 == 0 else prose(120),
        }
        for number in range(size)
    ]
    # One text, filed three times.
    text = " ".join(prose(120) for _ in range(8))
    for record, date in zip(records[1:8:3], ["1984-02-13", "1987", "2011-06-30"], strict=True):
        record |= {"text": text, "date": date, "is_copied": True}
    return sorted(records, key=lambda record: record["date"] > "2")


class Token(NamedTuple):
    form: str
    word: str
    after_break: bool
    turn: int
    speaker: str | None
    start: int
    stop: int


def tokens_of(text):
    tokens, turn, speaker, stop = [], 0, None, None
    for match in re.finditer(rf"(?m)^({'|'.join(LABELS)}):|\w+(?:-\w+)*", text):
        if match[1]:
            turn, speaker = turn + 1, match[1]
            continue
        gap = "." if stop is None else text[stop : match.start()]
        after_break, stop = bool(gap.strip()) or "\n\n" in gap, match.end()
        tokens.append(
            Token(match[0], match[0].casefold(), after_break, turn, speaker, *match.span())
        )
    return tokens


def dictionary_key(word):
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)), word


# A query is a tree: ("word", text), ("phrase", parts), ("|", parts), or (operator, left, right).
_PATTERNS = ["bo*", "*es", "wom?n", "wom[ae]n", "t*x*", "/boats?/", "/[a-o]+/", "{go}", "?t?"]
_words = st.sampled_from([*FORMS, *_PATTERNS, "absent"]).map(lambda text: ("word", text))


def _sequences(parts):
    return st.lists(parts, min_size=1, max_size=3).map(lambda parts: ("phrase", parts))


def _groups(parts):
    return st.lists(parts, min_size=2, max_size=3).map(lambda parts: ("|", parts))


_gaps = st.tuples(_words, _words).map(lambda two: ("phrase", [two[0], ("word", "*"), two[1]]))
_phrases = _words | _gaps | _sequences(_words | _groups(_words | _sequences(_words)))
_operators = st.sampled_from(["OR", "AND", "NOT", "NEAR/1", "NEAR/4"])
queries = st.recursive(_phrases, lambda inner: st.tuples(_operators, inner, inner), max_leaves=3)
_WHERES = [
    {"Speaker": "hawke*"},
    {"speaker!": "Keating*", "about.tags": "X"},
    {"turn_speaker": "journalist"},
    {"turn_speaker!": "JOURNALIST", "speaker": ["Keating, Paul", "hawke, robert"]},
]
_SUBCORPUS = {
    "domain": st.sampled_from(["1980-1989", "2010-2019"]),
    "years": st.sampled_from(["1984", "1980s", "1985-2011", "1984, 2015"]),
    "where": st.sampled_from(_WHERES),
    "containing": queries,
    "copies": st.just(False),
}
subcorpora = st.lists(st.sampled_from(list(_SUBCORPUS)), unique=True, max_size=3).flatmap(
    lambda names: st.fixed_dictionaries({name: _SUBCORPUS[name] for name in names})
)


def spell(query):
    kind, *parts = query
    if kind == "word":
        return parts[0]
    if kind == "phrase":
        return " ".join(map(spell, parts[0]))
    if kind == "|":
        return f"({'|'.join(map(spell, parts[0]))})"
    return f"({spell(parts[0])}) {kind} ({spell(parts[1])})"


def _fits(text, token, match_case):
    if text == "{go}":
        return token.word in ("goes", "went")
    form = token.form if match_case else token.word
    if text.startswith("/"):
        return bool(re.fullmatch(text[1:-1], form))
    if match_case and text != "*" and set(text) & set("*?["):
        return form == form.lower() and fnmatch.fnmatchcase(token.word, text)
    return fnmatch.fnmatchcase(form, text if match_case else text.casefold())


def _spans(query, tokens, match_case):
    """Every (first, last) that matches, even inside another."""
    kind, part = query
    if kind == "word":
        return {(i, i) for i, token in enumerate(tokens) if _fits(part, token, match_case)}
    spans, *others = (_spans(inner, tokens, match_case) for inner in part)
    for other in others:
        if kind == "|":
            spans |= other
        else:
            spans = {
                (a, d)
                for a, b in spans
                for c, d in other
                if c == b + 1 and not tokens[c].after_break
            }
    return spans


def find(query, tokens, match_case=False):
    """The (first, last) of each use in one article, in order."""
    if len(query) == 2:
        spans = _spans(query, tokens, match_case)
    else:
        operator, left, right = query[0], *(find(side, tokens, match_case) for side in query[1:])
        if operator.startswith("NEAR"):
            spans = near(left, right, int(operator[5:]))
        elif operator == "NOT":
            spans = [] if right else left
        else:
            spans = {*left, *right} if operator == "OR" or (left and right) else []
    return sorted(
        u for u in spans if not any(o != u and o[0] <= u[0] and u[1] <= o[1] for o in spans)
    )


def near(uses, others, distance):
    return [(a, b) for a, b in uses if any(0 < max(a - d, c - b) <= distance for c, d in others)]


class Article(NamedTuple):
    """A selected article, and the places of its selected tokens."""

    record: dict
    tokens: list[Token]
    places: set[int]

    def uses(self, query, match_case=False):
        return [use for use in find(query, self.tokens, match_case) if use[0] in self.places]

    def ngrams(self, n):
        runs = (self.tokens[first : first + n] for first in sorted(self.places))
        whole = (run for run in runs if len(run) == n and not any(t.after_break for t in run[1:]))
        return [" ".join(token.word for token in run) for run in whole]


def select(records, domain=None, years=None, where=None, containing=None, copies=True):
    def has(values, wanted):
        wanted = [wanted] if isinstance(wanted, str) else wanted
        values = [" ".join(value.lower().split()) for value in values if value]
        return any(
            fnmatch.fnmatch(value, pattern.lower()) for value in values for pattern in wanted
        )

    wanted_years = {
        None: range(9999),
        "1984": [1984],
        "1980s": range(1980, 1990),
        "1985-2011": range(1985, 2012),
        "1984, 2015": [1984, 2015],
    }[years]
    articles = []
    for record in records:
        tokens, year = tokens_of(record["text"]), DATES[record["date"]][2]
        places = set(range(len(tokens)))
        for field, wanted in (where or {}).items():
            name, is_negated = field.lower().rstrip("!"), field.endswith("!")
            held = {"speaker": [record["speaker"]], "about.tags": record["about"]["tags"]}
            places = {
                p for p in places if has(held.get(name, [tokens[p].speaker]), wanted) != is_negated
            }
        if (
            places
            and (not domain or domain[0] == record["date"][0])
            and all(y in wanted_years for y in ([year] if year else range(1980, 1990)))
            and (not containing or find(containing, tokens))
        ):
            articles.append(Article(record, tokens, places))
    copied = [article.record for article in articles if "is_copied" in article.record]
    later = [] if copies else sorted(copied, key=lambda record: record["date"])[1:]
    return [article for article in articles if article.record not in later]
