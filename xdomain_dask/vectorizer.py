"""``TextVectorizer``: the text features on which the cluster metric was published."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import zip_longest
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils import Tags
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from xdomain_dask.errors import InputError, SettingsError, counted
from xdomain_dask.text.tokens import BREAK, Split, Tokenizer, word_of


class TextVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn texts into vectors: words and bigrams of function words, weighted by idf, then SVD.

    Parameters
    ----------
    n_components
        The number of dimensions, or as a float their share of the features. ``None`` skips the
        SVD and gives a sparse matrix.
    function_words
        A list of them, or how many of the words found in the most texts to take for them.
    resample
        Sample each text down or up to the median length of the training texts. Use it for
        documents, whose lengths differ too much for them to form clusters.
    min_df
        Keep the features found in at least this many training texts.
    tokenizer
        ``"standard"``, ``"whitespace"``, ``"japanese"`` or a function from a text to its tokens.
    handle_unknown
        For a text with no known feature: raise an ``"error"``, or give it a ``"zero"`` vector.
    random_state
        Seeds the sampling and the SVD. A text's vector does not depend on the texts beside it.

    Attributes
    ----------
    function_words_ : frozenset of str
    vocabulary_ : dict from feature to column
    idf_ : (features,) array
    median_length_ : int
    components_ : (n_components, features) array or None

    Examples
    --------
    >>> texts = ["how much is it", "how much is the fare", "where is the station"]
    >>> vectorizer = TextVectorizer(n_components=2, function_words=["how", "much"]).fit(texts)
    >>> [feature for feature in vectorizer.vocabulary_ if " " in feature]
    ['how much']
    >>> vectorizer.transform(["how much is the station"]).shape
    (1, 2)
    """

    def __init__(
        self,
        *,
        n_components: int | float | None = 200,
        function_words: int | Collection[str] = 50,
        resample: bool = False,
        min_df: int = 1,
        tokenizer: str | Split = "standard",
        handle_unknown: Literal["error", "zero"] = "error",
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.function_words = function_words
        self.resample = resample
        self.min_df = min_df
        self.tokenizer = tokenizer
        self.handle_unknown = handle_unknown
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        """Learn the function words, features, idf and SVD from the texts ``X``."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Any:
        """``fit`` and ``transform``, reading the texts once."""
        texts = self._words(X)
        if not any(texts):
            raise InputError("The training texts hold no words. Check the texts and the tokenizer.")
        self.function_words_ = self._function_words(texts)
        self.median_length_ = round(np.median([len(words) for words in texts if words]))
        counter = CountVectorizer(analyzer=self._features, min_df=self.min_df)
        try:
            counts = counter.fit_transform(texts)
        except ValueError as error:
            raise SettingsError(f"min_df={self.min_df!r} leaves no features. Lower it.") from error
        self.vocabulary_ = counter.vocabulary_
        self.idf_ = np.log(len(texts) / np.bincount(counts.indices))
        weighted = self._weighted(counts)
        self.components_ = self._singular_vectors(weighted)
        self._n_features_out = len(self.idf_ if self.components_ is None else self.components_)
        return self._reduced(weighted)

    def transform(self, X: Iterable[str]) -> Any:
        """The vectors of the texts ``X``, as (texts, n_components)."""
        check_is_fitted(self)
        counter = CountVectorizer(analyzer=self._features, vocabulary=self.vocabulary_)
        return self._reduced(self._weighted(counter.transform(self._words(X))))

    def _words(self, texts: Iterable[str]) -> list[list[str]]:
        if isinstance(texts, str) or getattr(texts, "ndim", 1) != 1:
            raise InputError("X must be a list or a column of texts, not one text or a table.")
        tokenizer = Tokenizer.of(self.tokenizer)
        words = []
        for row, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"Text {row} is {text!r}, not a string. Drop or fill that row.")
            words.append([word_of(form) for form in tokenizer.forms(text) if form != BREAK])
        return words

    def _function_words(self, texts: list[list[str]]) -> frozenset[str]:
        choice = self.function_words
        if isinstance(choice, Collection) and not isinstance(choice, str):
            return frozenset(map(word_of, choice))
        if not isinstance(choice, int | np.integer) or choice < 0:
            raise SettingsError(f"function_words must be a count or a list, not {choice!r}.")
        spread = Counter(word for words in texts for word in set(words))
        return frozenset(sorted(spread, key=lambda word: (-spread[word], word))[:choice])

    def _features(self, words: list[str]) -> list[str]:
        """Each sampled word, and the bigram that it starts."""
        pairs = list(zip_longest(words, words[1:]))
        if self.resample and words:
            pairs = [pairs[position] for position in self._sample(words)]
        bigrams = [" ".join(pair) for pair in pairs if self.function_words_.issuperset(pair)]
        return [word for word, _ in pairs] + bigrams

    def _sample(self, words: list[str]) -> NDArray[np.intp]:
        """Positions up to the median length. None repeats until all have been drawn."""
        seed = [self.random_state or 0, zlib.crc32(" ".join(words).encode(errors="replace"))]
        return np.resize(np.random.default_rng(seed).permutation(len(words)), self.median_length_)

    def _weighted(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        if self.handle_unknown not in ("error", "zero"):
            raise SettingsError(
                f"handle_unknown must be 'error' or 'zero', not {self.handle_unknown!r}."
            )
        unknown = np.flatnonzero(np.diff(counts.indptr) == 0)
        if len(unknown) and self.handle_unknown == "error":
            raise InputError(
                f"There is no known word in {counted(len(unknown), 'text')}, of which the first is "
                f"text {unknown[0]}. Drop such texts, or pass handle_unknown='zero'."
            )
        return counts @ sparse.diags(self.idf_)

    def _singular_vectors(self, weighted: sparse.csr_matrix) -> NDArray[np.float64] | None:
        wanted = self.n_components
        if wanted is None:
            return None
        if isinstance(wanted, float) and 0 < wanted <= 1:
            wanted = max(1, round(wanted * weighted.shape[1]))
        if not isinstance(wanted, int | np.integer) or not 1 <= wanted <= min(weighted.shape):
            raise SettingsError(
                f"n_components={self.n_components!r} does not suit {weighted.shape[0]} texts with "
                f"{weighted.shape[1]} features. Choose from 1 to {min(weighted.shape)}."
            )
        return randomized_svd(weighted, wanted, n_iter=4, random_state=self.random_state)[2]

    def _reduced(self, weighted: sparse.csr_matrix) -> Any:
        return weighted if self.components_ is None else weighted @ self.components_.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
