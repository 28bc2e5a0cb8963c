"""A lemma's forms among a domain's words: by LemmInflect in English, and else by simplemma.

A dictionary sees no context, so ``left`` is a form of ``leave`` wherever it stands. simplemma
gives each word one lemma, which in English would miss ``gone``, ``left`` and ``won``.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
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
# A text with fewer distinct words may lack the function words that show its language.
FEWEST_WORDS_FOR_LANGUAGE = 1000
# Any English text has half of these among its commonest words, and no other language has.
_ENGLISH = frozenset({"the", "of", "and", "to", "that", "with", "it", "is"})
# Opening a dictionary takes up to three seconds, so the likeliest are tried first.
_LIKELY_LANGUAGES = ("fr", "de", "es", "it", "pt", "nl", "ru", "sv")
_OR_LIST_THEM = "or list the forms, as in go|went|gone."


class Lemmatiser:
    """``words`` are as they are usually written, commonest first. They show the language.

    >>> sorted(Lemmatiser([], "en").forms_of("go"))
    ['go', 'goes', 'going', 'gone', 'went']
    """

    def __init__(self, words: Sequence[str], language: str | None = None) -> None:
        self._words, self._language = words, language
        self._commonest = list(islice(filter(str.isalpha, words), WORDS_TO_TELL_LANGUAGE))

    def forms_of(self, lemma: str) -> set[str]:
        """The lemma and its forms, all folded."""
        if self._is_english(lemma):
            return _english_forms(lemma)
        return {lemma, *self._forms_by_lemma.get(lemma, ())}

    def _is_english(self, lemma: str) -> bool:
        if self._language:
            return self._language == "en"
        if 2 * len(_ENGLISH.intersection(map(fold, self._commonest))) >= len(_ENGLISH):
            return True
        if len(self._words) >= FEWEST_WORDS_FOR_LANGUAGE:
            return False
        words = set(map(fold, self._words))
        return len(words & _ENGLISH) > 1 or len(words & _english_forms(lemma) - {lemma}) > 1

    @cached_property
    def _forms_by_lemma(self) -> dict[str, set[str]]:
        try:
            from simplemma import lemmatize
            from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES
        except ImportError:
            raise SettingsError(
                "The text does not look English, and other languages' lemmas need another package. "
                f"Install xdomain-dask[lemmas], set corpus.language=en, {_OR_LIST_THEM}"
            ) from None
        languages = sorted(SUPPORTED_LANGUAGES)
        language = self._language or _detect_language(self._commonest, languages)
        if language not in languages:
            which = quoted(language) if language else "of this text"
            raise SettingsError(
                f"There is no lemmatiser for the language {which}. Set corpus.language to one of "
                f"{', '.join(languages)}; {_OR_LIST_THEM}"
            )
        forms = defaultdict(set)
        for word in self._words:
            forms[fold(lemmatize(word, language))].add(fold(word))
        return forms


def _english_forms(lemma: str) -> set[str]:
    import lemminflect

    forms = {lemma, *chain.from_iterable(lemminflect.getAllInflections(lemma).values())}
    if len(forms) == 1 and lemma.isalpha():
        # A word that the table lacks, such as "blog", is regular.
        tables = (lemminflect.getAllInflectionsOOV(lemma, tag) for tag in ("NOUN", "VERB"))
        regular = (form for table in tables for spellings in table.values() for form in spellings)
        forms.update(form for form in regular if not lemminflect.getAllLemmas(form))
    return set(map(fold, forms))


def _detect_language(words: Sequence[str], languages: Sequence[str]) -> str | None:
    """The language whose dictionary knows most of the words, if any knows enough."""
    from simplemma import is_known

    shares = {}
    for language in dict.fromkeys([*_LIKELY_LANGUAGES, *languages]):
        known = sum(is_known(word, language, low_memory=True) for word in words)
        shares[language] = known / max(len(words), 1)
        if shares[language] >= SURE_LANGUAGE_SHARE:
            return language
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= LEAST_LANGUAGE_SHARE else None
