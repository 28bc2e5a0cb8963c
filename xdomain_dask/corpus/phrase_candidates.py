"""A domain's own phrases: the runs of words that are whole units of its text.

An n-gram is named by its number in the sample's ``ngrams``.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.text_sample import LONGEST_NAME, TextSample
from xdomain_dask.methods.contexts import NAME_CAPITALS
from xdomain_dask.methods.ngrams import Ids
from xdomain_dask.text.encoding import run_starts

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


def find_wholes(sample: TextSample) -> Ids:
    """For each fragment, such as "Zealand" or "Osama bin", the whole that it is part of, or -1."""
    ngrams, is_name = sample.ngrams, sample.capitals > NAME_CAPITALS
    is_word = (ngrams.lengths == 1) & (sample.vocabulary.capitals <= NAME_CAPITALS)[
        ngrams.words[:, 0]
    ]
    shares = (1 - MOST_USES_APART / ngrams.counts).clip(FRAGMENT_SHARE, WORD_FRAGMENT_SHARE)
    least_uses = ngrams.counts * np.where(is_word, WORD_FRAGMENT_SHARE, shares)
    wholes = np.full(len(ngrams), -1)
    for length in range(LONGEST_NAME, 1, -1):
        longer = np.flatnonzero(sample.is_unit & (ngrams.lengths == length))
        found = np.full(len(ngrams), -1)
        for start, stop in combinations(range(length + 1), 2):
            if stop - start < length:
                parts = ngrams.part(longer, start, stop)
                holds = (parts >= 0) & sample.is_unit[parts] & (wholes[parts] < 0)
                holds &= ngrams.counts[longer] >= least_uses[parts]
                # The words that happen to follow a name are no part of it.
                holds &= is_name[longer] | ~is_name[parts]
                np.maximum.at(found, parts[holds], longer[holds])
        parts = np.flatnonzero(found >= 0)
        wholes[parts] = np.where(wholes[found[parts]] < 0, found[parts], wholes[found[parts]])
    return wholes


def choose_phrases(sample: TextSample, wholes: Ids) -> Ids:
    """The phrases that are no terms: the wholes of terms, then the most strongly associated."""
    ngrams, is_name = sample.ngrams, sample.capitals > NAME_CAPITALS
    terms, is_short = sample.of_terms[sample.of_terms >= 0], ngrams.lengths <= LONGEST_PHRASE
    parts = terms[wholes[terms] >= 0]
    completes = is_name[wholes[parts]] | ((ngrams.lengths[parts] > 1) & is_short[wholes[parts]])
    completing = np.setdiff1d(wholes[parts[completes]], terms)

    is_free = sample.is_unit & (wholes < 0) & (ngrams.lengths > 1) & (is_short | is_name)
    is_free[terms] = is_free[completing] = False
    is_free &= ngrams.counts >= LEAST_PHRASE_USES
    is_free &= (ngrams.words == ngrams.last_words[:, None]).sum(axis=1) == 1
    is_free &= _count_articles(sample) >= LEAST_PHRASE_ARTICLES
    others = np.flatnonzero(is_free)
    npmi = association(sample, others)
    others, npmi = others[npmi >= LEAST_NPMI], npmi[npmi >= LEAST_NPMI]
    strongest = np.argsort(-npmi * np.log(ngrams.counts[others]), kind="stable")
    most = int(MOST_PHRASES_FOR_EACH_TERM * len(sample.vocabulary))
    return np.append(completing, others[strongest[:most]])


def association(sample: TextSample, phrases: Ids) -> NDArray[np.float64]:
    """The normalised PMI of each one's weakest split. Function words at the split are left out."""
    ngrams, tokens = sample.ngrams, len(sample.words)
    words, expected = ngrams.words[phrases], np.zeros(len(phrases))
    left = ngrams.counts[ngrams.part(phrases, 0, 1)]
    for place in range(1, LONGEST_NAME):
        split = np.flatnonzero((words[:, place] >= 0) & sample.is_content_word[words[:, place]])
        right = ngrams.counts[ngrams.part(phrases[split], place, LONGEST_NAME)]
        expected[split] = np.maximum(expected[split], left[split] * right)
        left[split] = ngrams.counts[ngrams.part(phrases[split], 0, place + 1)]
    counts = ngrams.counts[phrases]
    return np.log(counts * tokens / expected) / np.log(tokens / counts)


def _count_articles(sample: TextSample) -> NDArray[np.int32]:
    is_new = run_starts(sample.articles[sample.ngrams.starts])
    is_new[sample.ngrams.bounds[:-1]] = True
    return sample.ngrams.sum_uses(is_new)
