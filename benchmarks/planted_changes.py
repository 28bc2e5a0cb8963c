"""Corpora with words whose change of meaning is known, for fitting and testing the change score.

A planted word takes over uses of two real words, which become its two senses. Their shares differ
between the periods by a known amount. The periods are real ones, so the subjects and the style
drift around the planted words, as they do around real ones.
"""

import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.spatial.distance import jensenshannon

from xdomain_dask.methods.maps import unit_rows

WORD = re.compile(r"[^\W\d_]+")
PLANTED = 300
FEWEST_USES, MOST_USES = 40, 3000


def plant(periods, rng):
    """Two lists of texts with planted words in them, and each such word's true change.

    That is the Jensen-Shannon distance between its shares of the two senses.
    """
    tokens = [[word for text in texts for word in WORD.findall(text)] for texts in periods]
    counts = [Counter(period) for period in tokens]
    words = [
        word
        for word in sorted(counts[0])
        if all(FEWEST_USES <= count[word] <= MOST_USES for count in counts)
        and word.islower()
        and len(word) > 3
    ]
    takeovers, truth = ({}, {}), {}
    for senses in pair_words(words, tokens[0], rng):
        name, second = "".join(senses) + "q", rng.choice([0, rng.uniform(0, 0.5)])
        moved = second + rng.choice([0, 1], p=[0.25, 0.75]) * rng.uniform(0, 0.95 - second)
        shares = rng.permutation([[1 - second, second], [1 - moved, moved]])
        for takeover, count, share in zip(takeovers, counts, shares, strict=True):
            available = np.array([count[word] for word in senses])
            uses = (available / share.clip(min=1e-9)).min() * share
            for word, chance in zip(senses, uses / available, strict=True):
                takeover[word] = name, chance
        truth[name] = jensenshannon(*shares, base=2)

    def rewrite(text, takeover):
        def replace(match):
            name, chance = takeover.get(match[0], ("", 0))
            return name if chance and rng.random() < chance else match[0]

        return WORD.sub(replace, text)

    sides = zip(periods, takeovers, strict=True)
    return [[rewrite(text, takeover) for text in texts] for texts, takeover in sides], pd.Series(
        truth
    )


def pair_words(words, tokens, rng):
    """Pairs that range from near synonyms to unrelated words, as the senses of real words do."""
    codes, spellings = pd.factorize(np.array(tokens, object))
    rows, columns = np.r_[codes[1:], codes[:-1]], np.r_[codes[:-1], codes[1:]]
    counts = coo_array((np.ones(len(rows)), (rows, columns))).tocsr()
    counts = counts[pd.Index(spellings).get_indexer(words)][
        :, np.argsort(-np.bincount(codes))[:2000]
    ]
    counts = counts.toarray()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    vectors = unit_rows(np.log(np.maximum(counts / expected.clip(min=1e-9), 1)))
    is_free = np.ones(len(words), bool)
    for first in rng.permutation(len(words))[:PLANTED]:
        if is_free[first]:
            is_free[first] = False
            nearest = np.argsort(-vectors @ vectors[first])
            nearest = nearest[is_free[nearest]]
            second = nearest[int(len(nearest) ** rng.uniform(0.2, 1)) - 1]
            is_free[second] = False
            yield words[first], words[second]


def as_shuffled_lemmas(texts, language, rng):
    """Sentences of lemmas in small letters and in no order, as licensed corpora are handed out."""
    import simplemma

    sentences = [WORD.findall(s) for text in texts for s in re.split(r"(?<=\w\w\w)[.!?]\s", text)]
    forms = {word for sentence in sentences for word in sentence}
    lemmas = {form: simplemma.lemmatize(form, language).lower() for form in forms}
    order = rng.permutation(len(sentences))
    return [" ".join(map(lemmas.get, sentences[row])) for row in order if len(sentences[row]) > 4]
