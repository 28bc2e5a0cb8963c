import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.errors import InputError
from xdomain_dask.text.blocks import Case, TermBlock
from xdomain_dask.text.encoding import encode
from xdomain_dask.text.lexicon import build_lexicon, sum_counts
from xdomain_dask.text.tokens import BREAK, LINE_HYPHEN, Tokenizer, word_of

seeded = settings(derandomize=True, deadline=None, max_examples=150)
AWKWARD = st.text("aZ9 .,'s-\n\r\t\x1c\x85é\u0301\u00ad\u00a0\u200b’東京ßΣ&_\u2028", max_size=30)


def words(text, tokenizer=None):
    return [word_of(form) for form in (tokenizer or Tokenizer()).forms(text) if form != BREAK]


@pytest.mark.parametrize(
    "spellings",
    [
        ["café", unicodedata.normalize("NFD", "café"), "CAFÉ"],
        ["office", "oﬃce", "ｏｆｆｉｃｅ", "of\u00adfice", "\ufeffoffice", "Office™"],
        ["don't", "don’t", "donʼt"],
        ["well-known", "well\u2010known", "well\u2011known"],
        ["new york", "new\u00a0york", "new\u2009york", "new\u200byork", "new\u3000york"],
        ["government", "govern-\nment", "govern- \r\n  ment", "govern\u00ad\nment"],
        ["οδος", "ΟΔΟΣ"],
    ],
)
def test_spellings_of_one_word_give_the_same_tokens(spellings):
    assert {tuple(words(spelling)) for spelling in spellings} == {tuple(words(spellings[0]))}


@pytest.mark.parametrize("word", ["naïve", "москва", "हिन्दी", "العربية", "서울", "at&t", "g20"])
def test_accents_and_scripts_survive(word):
    assert words(f"({word}).") == [word]


def test_a_dash_at_a_lines_end_joins_nothing():
    assert words("the plan -\nwhich failed") == ["the", "plan", "which", "failed"]
    assert words("the plan - \r\nwhich failed") == ["the", "plan", "which", "failed"]
    assert words("Bjelke-\nPetersen") == ["bjelke-petersen"]


@seeded
@given(st.lists(AWKWARD, min_size=1, max_size=5), st.sampled_from(["standard", "whitespace"]))
def test_the_corpus_and_queries_are_tokenized_alike(texts, name):
    tokenizer = Tokenizer.of(name)
    encoded, _ = encode(texts, tokenizer)
    forms = encoded.forms.to_pylist()
    for text, start, stop in zip(texts, encoded.offsets, encoded.offsets[1:], strict=False):
        one_by_one = [BREAK, *tokenizer.forms(text)]
        expected = [
            (form, before == BREAK) for before, form in pairwise(one_by_one) if form != BREAK
        ]
        assert [(forms[c >> 1], bool(c & 1)) for c in encoded.codes[start:stop]] == expected


@seeded
@given(
    st.dictionaries(
        st.text(f"aAZ9'-éÉßΣǆ{LINE_HYPHEN}", min_size=1, max_size=3), st.integers(1, 9), min_size=1
    )
)
def test_the_lexicon_agrees_with_a_loop_over_the_forms(uses):
    counts = list(uses.values())
    table, forms = build_lexicon(pa.table({"form": list(uses), "count": counts, "inside": counts}))
    folded, expected = Counter(), Counter()
    for form, count in uses.items():
        folded[form.casefold()] += count
    for form, code in zip(*forms.to_pydict().values(), strict=True):
        word = word_of(form, folded.__getitem__)
        assert (table["word"][code >> 3].as_py(), code >> 1 & 3) == (word, Case.of(form))
        expected[word] += uses[form]
    assert dict(zip(table["word"].to_pylist(), table["count"].to_pylist(), strict=True)) == expected


def test_the_lexicon_knows_usual_spellings_and_hyphens():
    texts = [
        "The iPod and the long-term plan. The end. The end.",
        "a long-\nterm view of Hawke, the govern-\nment of Hawke and HAWKE",
    ]
    table, _ = build_lexicon(sum_counts(encode([t], Tokenizer())[0].count_forms() for t in texts))
    lexicon = table.to_pandas().set_index("word")
    twice = dict.fromkeys(["and", "long-term", "end", "of"], 2)
    once = dict.fromkeys(["ipod", "plan", "a", "view", "government"], 1)
    assert lexicon["count"].to_dict() == {"the": 5, "hawke": 3, **twice, **once}
    written = lexicon["written"][["the", "ipod", "hawke", "government", "long-term"]]
    assert written.tolist() == ["the", "iPod", "Hawke", "government", "long-term"]
    assert lexicon["capitals"]["hawke"] == 1
    assert lexicon["capitals"]["the"] < 0.2


def test_japanese_is_segmented():
    assert words("東京は日本の首都です。", Tokenizer.of("japanese")) == [
        *["東京", "は", "日本", "の", "首都", "です"]
    ]


@pytest.mark.parametrize("broken", [lambda text: 1 / 0, lambda text: text, lambda text: [1]])
def test_a_failing_tokenizer_is_named(broken):
    with pytest.raises(InputError, match=r"<lambda> failed on the text that starts 'some text'"):
        Tokenizer.of(broken).forms("some text")


def test_chosen_phrases_replace_their_words_and_never_overlap():
    block = TermBlock(
        words=np.array([0, 1, 2, -1, 3, 4, 5]),
        after_break=np.zeros(7, bool),
        offsets=np.array([0, 4, 7]),
        phrase_starts=np.array([0, 1, 4, 4]),
        phrase_lengths=np.array([2, 2, 3, 2]),
        phrases=np.array([10, 11, 12, 13]),
    )
    merged = {
        chosen: [values.tolist() for values in block.merged(np.array(chosen, bool))]
        for chosen in [(0, 0, 0, 0), (1, 1, 1, 1), (0, 1, 0, 1)]
    }
    assert merged == {
        (0, 0, 0, 0): [[0, 1, 2, 3, 4, 5], [0, 3, 6]],
        (1, 1, 1, 1): [[10, 2, 12], [0, 2, 3]],
        (0, 1, 0, 1): [[0, 11, 13, 5], [0, 2, 4]],
    }
