import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.errors import InputError
from xdomain_dask.text.blocks import TermBlock
from xdomain_dask.text.codes import Case, after_break, case_of, number_of
from xdomain_dask.text.encoding import encode
from xdomain_dask.text.lexicon import build_lexicon, sum_counts
from xdomain_dask.text.tokens import BREAK, LINE_HYPHEN, Tokenizer, word_of

seeded = settings(derandomize=True, deadline=None, max_examples=150)
DEBRIS = [
    *("<b>", "</p>", "<br/>", '<a href="x y">', "<!--", "-->", "&amp;", "&#233;", "&nbsp;", "\\n"),
    *("http://a.b/c", "a@b.org", "x.com", "Ã©", "â€™", "\x92", "l'", "_NOUN", "a/DT ", "-\n", "ﬃ"),
    *(
        "\nPM: Yes. ",
        "\nHOST:",
        "\n\n",
        "Mr. ",
        "$",
        "%",
        "#",
        "+",
        "/",
        "²",
        "½",
        "\0",
        "\x01t",
        "(",
    ),
]
AWKWARD = st.lists(
    st.sampled_from(
        [*"aZ9 .,'s-\n\r\t\x1c\x85é\u0301\u00ad\u00a0\u200b’東京ßΣ&_\u2028¬⸗İ\u064e", *DEBRIS]
    ),
    max_size=20,
).map("".join)
TOKENIZERS = st.sampled_from(["standard", "standard", "whitespace"]).map(Tokenizer.of)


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
        ["café won't", "cafÃ© wonâ€™t", "caf&eacute; won&amp;#39;t", "caf\\u00e9 won\x92t"],
        ["voilà привет", "voilÃ\xa0 Ð¿Ñ€Ð¸Ð²ÐµÑ‚", "voilÃ  привет"],
        ["harbour", "har¬\nbour", "har¬ bour", "har⸗\r\nbour", "har=\nbour", "har-<br>bour"],
        ["für das", "fu\u0364r daſ"],
        [
            "dam held",
            "dam\\nheld",
            "dam\\r\\nheld",
            "<P CLASS=a>d<b>am</b></P>held",
            "dam&lt;br&gt;held",
        ],
        ["dam held", "dam <script>if (a<b) go()</script><!-- old --><img alt='x' src=y>held"],
        ["see", "see (https://a.org/b?c=d&e).", "see WWW.A.ORG/b", "see a.b@c.org", "see t.co/x1"],
        ["işçiler", "İşçiler", "İŞÇİLER", "İşçiler".lower()],
        ["الحكومة", "الحُكُومَة", "الحكـــومة"],
        ["שלום", "שָׁלוֹם"],
        ["كتاب ايران ١٢", "کتاب ایران ۱۲"],
        ["treaty was", "treaty¹² was", "treaty<sup>3</sup> was", "treaty\0\0was", "treaty① was"],
        ["5-1/2 1/4", "5½ ¼"],
        ["tax", "tax_NOUN", "tax_NN"],
        ["the tax rose", "the/DT tax/NN rose/VBD ./.", "the_at tax_nn1 rose_vvd ._$."],
    ],
)
def test_spellings_of_one_word_give_the_same_tokens(spellings):
    assert {tuple(words(spelling)) for spelling in spellings} == {tuple(words(spellings[0]))}


@pytest.mark.parametrize("word", ["naïve", "москва", "हिन्दी", "العربية", "서울", "at&t", "g20"])
def test_accents_and_scripts_survive(word):
    assert words(f"({word}).") == [word]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("L'État qu’une d'aujourd'hui", "l' état qu' une d' aujourd'hui"),
        ("dell'Italia un'altra l'U.E. quelqu'un", "dell' italia un' altra l' u.e. quelqu'un"),
        ("O'Brien o'clock it's", "o'brien o'clock it 's"),
        ("if a <b and c> d <Mr Hawke laughs>", "if a b and c d mr hawke laughs"),
        ("AT&T R&D; and/or Liberal/NP NEW_YORK", "at&t r&d and / or liberal / np new york"),
        ("Amazon.com grew.Then IRMÃ NÃO", "amazon.com grew then irmã não"),
        ("a<b and load = weight once e>f <and/or>", "a b and load weight once e f and / or"),
        (
            "he/she will/shall sign/date his/her report",
            "he / she will / shall sign / date his / her report",
        ),
        ("\\theta \\rho \\nu \\textbf{x} C:\\new\\table", "theta rho nu textbf x c new table"),
        ("9/11's 9, 11 10:30 km² CO₂", "9/11 's 9 11 10:30 km2 co2"),
        ("C++ C# C. $100 5% #flood @desk 50+ $$$", "c++ c# c $ 100 5 % # flood @ desk 50 +"),
        ("Ein-\nund Ausfuhr", "ein und ausfuhr"),
        ('צה"ל צה״ל', 'צה"ל צה"ל'),
    ],
)
def test_cleaning_keeps_real_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("said Mr. Orlow. Then", "said Mr Orlow | Then"),
        ("John F. Kennedy at No. 10", "John F Kennedy at No 10"),
        ("plan B. The Main St. It", "plan B | The Main St | It"),
        ("town\ncouncil town\n \ncouncil", "town council town | council"),
        ("town<br>\ncouncil town<br><br>council", "town council town | council"),
        ("costs $100 or 5% more", "costs $ 100 or 5 % more"),
    ],
)
def test_where_phrases_end(text, expected):
    assert [form or "|" for form in Tokenizer().forms(text)] == expected.split()


def test_a_capital_i_is_dotless_where_the_text_shows_it():
    encoded = encode(["KADIN kadın Irak IBM ibm İzmir SINIR sınır sinir"], Tokenizer()).tokens
    table, _ = build_lexicon(encoded.count_forms())
    counts = Counter(dict(zip(table["word"].to_pylist(), table["count"].to_pylist(), strict=True)))
    assert counts == {"kadın": 2, "irak": 1, "ibm": 2, "izmir": 1, "sınır": 1, "sinir": 2}
    assert "İzmir" in table["written"].to_pylist()
    assert word_of("KADIN", counts.__getitem__) == "kadın"


@seeded
@given(AWKWARD, TOKENIZERS)
def test_located_forms_are_the_forms_in_order(text, tokenizer):
    located = list(tokenizer.located(text, None))
    assert [form for form, _, _ in located] == tokenizer.forms(text, None)
    spans = [(start, stop) for form, start, stop in located if form]
    assert tokenizer.bounds(text, None, range(len(spans))) == (spans, len(spans))
    assert all(0 <= start <= stop <= len(text) for _, start, stop in located)
    assert all(one[1] <= other[1] for one, other in pairwise(located))


def test_bounds_are_tight_in_the_stored_text():
    text = "<p>(Hawke’s) caf&eacute;, “oﬃce” har-\r\n bour l'État cafÃ©. tax_NOUN</p>"
    assert [text[start:stop] for form, start, stop in Tokenizer().located(text) if form] == [
        *("Hawke", "’s", "caf&eacute;", "oﬃce", "har-\r\n bour", "l'", "État", "cafÃ©", "tax_NOUN")
    ]


def test_a_dash_at_a_lines_end_joins_nothing():
    assert words("the plan -\nwhich failed") == ["the", "plan", "which", "failed"]
    assert words("the plan - \r\nwhich failed") == ["the", "plan", "which", "failed"]
    assert words("Bjelke-\nPetersen") == ["bjelke-petersen"]


@seeded
@given(st.lists(AWKWARD, min_size=1, max_size=5), TOKENIZERS)
def test_the_corpus_and_queries_are_tokenized_alike(texts, tokenizer):
    encoded = encode(texts, tokenizer).tokens
    forms = encoded.forms.to_pylist()
    for text, start, stop in zip(texts, encoded.offsets, encoded.offsets[1:], strict=False):
        one_by_one = [BREAK, *tokenizer.forms(text, None)]
        expected = [
            (form, before == BREAK) for before, form in pairwise(one_by_one) if form != BREAK
        ]
        codes = encoded.codes[start:stop]
        assert [(forms[number_of(code)], after_break(code)) for code in codes] == expected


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
        assert (table["word"][number_of(code)].as_py(), case_of(code)) == (word, Case.of(form))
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
