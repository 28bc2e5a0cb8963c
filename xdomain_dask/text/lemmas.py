"""A lemma's forms among a domain's words, from the dictionaries of simplemma and LemmInflect.

A dictionary sees no context, so ``left`` is a form of ``leave`` wherever it stands.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice

from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.text.tokens import fold

# The commonest words are mostly function words, which differ even between close languages.
WORDS_TO_TELL_LANGUAGE = 100
# A language's dictionary knows more than this share of them, and its neighbours' know fewer.
SURE_LANGUAGE_SHARE = 0.9
# Below this share, even the best dictionary is another language's.
LEAST_LANGUAGE_SHARE = 0.6
# Opening a dictionary takes up to three seconds, so the likeliest are tried first.
_LIKELY_LANGUAGES = ("en", "fr", "de", "es", "it", "pt", "nl", "ru", "sv")


class Lemmatiser:
    """``words`` are as they are usually written, commonest first. They show the language.

    >>> sorted(Lemmatiser(["the", "blogs", "went"], "en").forms_of("go"))
    ['go', 'goes', 'going', 'gone', 'went']
    """

    def __init__(self, words: Sequence[str], language: str | None = None) -> None:
        if language and language not in _languages():
            raise SettingsError(
                f"There is no lemmatiser for the language {quoted(language)}. Set corpus.language "
                f"to one of {', '.join(sorted(_languages()))}, or list the forms, as in go|went."
            )
        self._words = words
        self.language = language or detect_language(words)

    def forms_of(self, lemma: str) -> set[str]:
        """The lemma and its forms, all folded."""
        if self.language not in ("en", None):
            return {lemma, *self._forms_by_lemma.get(lemma, ())}
        # simplemma gives a word one lemma, and so misses "gone", "left" and "won".
        import lemminflect

        forms = set(chain.from_iterable(lemminflect.getAllInflections(lemma).values()))
        if not forms and not self.language:
            raise SettingsError(
                f"Cannot find the forms of {quoted(lemma)}, because the text's language is not "
                "clear. Build with --set corpus.language=CODE, or list the forms, as in go|went."
            )
        # The words that LemmInflect's table lacks, such as "blogs", are regular.
        similar = (word for word in self._words if word.lower().startswith(lemma[:-1]))
        unlisted = (word for word in similar if not lemminflect.getAllLemmas(word.lower()))
        return {lemma, *map(fold, forms), *_by_lemma(unlisted, "en").get(lemma, ())}

    @cached_property
    def _forms_by_lemma(self) -> dict[str, set[str]]:
        return _by_lemma(self._words, str(self.language))


def detect_language(words: Iterable[str]) -> str | None:
    """The language whose dictionary knows most of the first words, if any knows enough."""
    from simplemma import is_known

    sample = list(islice(filter(str.isalpha, words), WORDS_TO_TELL_LANGUAGE))
    shares = {}
    for language in dict.fromkeys([*_LIKELY_LANGUAGES, *sorted(_languages())]):
        known = sum(is_known(word, language, low_memory=True) for word in sample)
        shares[language] = known / max(len(sample), 1)
        if shares[language] >= SURE_LANGUAGE_SHARE:
            return language
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= LEAST_LANGUAGE_SHARE else None


def _languages() -> frozenset[str]:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return SUPPORTED_LANGUAGES


def _by_lemma(words: Iterable[str], language: str) -> dict[str, set[str]]:
    from simplemma import lemmatize

    forms = defaultdict(set)
    for word in words:
        forms[fold(lemmatize(word, language))].add(fold(word))
    return forms
