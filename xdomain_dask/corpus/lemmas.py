"""Where the forms of a lemma stand: by the input's own lemmas, or else by a lemmatiser's."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.store.kinds.lemmas import InputLemmas
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.lemmas import Lemmatiser
from xdomain_dask.text.tokens import fold, normalise


def lemma_places(domain: Domain, lemma: str) -> NDArray[np.int64]:
    """In order. The lemmatiser serves only the articles that came without lemmas."""
    index, lemma = domain.positions, fold(normalise(lemma.strip()))
    tagged = domain.cached("input lemmas", lambda: InputLemmas(index.artifact))
    if len(tagged.articles) == len(index.starts) - 1:
        return tagged.places(lemma)
    forms = domain.cached("lemmatiser", lambda: _lemmatiser(domain)).forms_of(lemma)
    places = np.concatenate([number_of(index.occurrences(index.numbers(form))) for form in forms])
    if len(tagged.articles):
        articles = index.starts.searchsorted(places, side="right") - 1
        places = np.append(places[~np.isin(articles, tagged.articles)], tagged.places(lemma))
    return np.sort(places)


def _lemmatiser(domain: Domain) -> Lemmatiser:
    written = WordText(domain.artifact("words")).lexicon(["written"])[0].to_pylist()
    return Lemmatiser(written, domain.contents.snapshot.settings["corpus"].get("language"))
