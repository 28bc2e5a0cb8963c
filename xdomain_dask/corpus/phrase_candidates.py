"""A domain's own phrases: the runs of words that are whole units of its text."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from math import log

from xdomain_dask.corpus.text_sample import TextSample
from xdomain_dask.methods.contexts import NAME_CAPITALS
from xdomain_dask.methods.ngrams import Ngram

# With fewer uses or articles, a phrase's contexts are one speaker's habit.
LEAST_PHRASE_USES, LEAST_PHRASE_ARTICLES = 6, 4
# Lower than for a term: a loose phrase only costs a candidate, and takes nothing from training.
LEAST_NPMI = 0.25
# A longer run in lower case is a formula, and names nothing.
LONGEST_PHRASE = 5
# Each phrase slows a question as much as a term does.
MOST_PHRASES_FOR_EACH_TERM = 0.4
# A name or phrase is a fragment if a longer one has this share of its uses. An ordinary word
# needs more. So does anything with many uses apart, as "Africa" has beside "South Africa".
FRAGMENT_SHARE, WORD_FRAGMENT_SHARE, MOST_USES_APART = 0.75, 0.92, 25


def find_wholes(sample: TextSample) -> dict[Ngram, Ngram]:
    """For each fragment, such as "Zealand" or "Osama bin", the whole that it is part of."""
    places, wholes = sample.places, dict[Ngram, Ngram]()
    is_name = sample.vocabulary.capitals > NAME_CAPITALS
    for ngram in reversed(places):  # The longest come first.
        for start, stop in combinations(range(len(ngram) + 1), 2):
            part = ngram[start:stop]
            if part == ngram or part in wholes or part not in places:
                continue
            count, is_word = len(places[part]), len(part) == 1 and not is_name[part[0]]
            share = min(max(FRAGMENT_SHARE, 1 - MOST_USES_APART / count), WORD_FRAGMENT_SHARE)
            if len(places[ngram]) < count * (WORD_FRAGMENT_SHARE if is_word else share):
                continue
            # The words that happen to follow a name are no part of it.
            if sample.is_name(ngram) or not sample.is_name(part):
                wholes[part] = wholes.get(ngram, ngram)
    return wholes


def choose_phrases(sample: TextSample, wholes: dict[Ngram, Ngram]) -> list[Ngram]:
    """The phrases that are no terms: the wholes of terms, then the most strongly associated."""
    terms = set(map(sample.ngram, sample.vocabulary.terms.tolist()))
    completing = {
        whole
        for part, whole in wholes.items()
        if part in terms
        and (sample.is_name(whole) or (len(part) > 1 and len(whole) <= LONGEST_PHRASE))
    }
    strengths = {
        ngram: npmi * log(len(places))
        for ngram, places in sample.places.items()
        if len(ngram) > 1
        and len(places) >= LEAST_PHRASE_USES
        and ngram not in wholes
        and ngram[-1] not in ngram[:-1]
        and (npmi := association(sample, ngram)) >= LEAST_NPMI
        and sample.count_articles(places) >= LEAST_PHRASE_ARTICLES
        and (len(ngram) <= LONGEST_PHRASE or sample.is_name(ngram))
    }
    others = sorted(strengths.keys() - terms - completing, key=lambda n: (-strengths[n], n))
    return sorted(completing - terms) + others[: int(MOST_PHRASES_FOR_EACH_TERM * len(terms))]


def association(sample: TextSample, ngram: Ngram) -> float:
    """The normalised PMI of its weakest split in two. Function words at the split are left out."""
    count, tokens = len(sample.places[ngram]), len(sample.words)
    splits = _splits(sample, ngram)
    expected = max(len(sample.places[left]) * len(sample.places[right]) for left, right in splits)
    return log(count * tokens / expected) / log(tokens / count)


def _splits(sample: TextSample, ngram: Ngram) -> Iterator[tuple[Ngram, Ngram]]:
    last = 0
    for place in range(1, len(ngram)):
        if sample.is_content_word[ngram[place]]:
            yield ngram[: last + 1], ngram[place:]
            last = place
