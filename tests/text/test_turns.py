from collections import Counter

import pytest

from xdomain_dask.corpus.turns import own_labels
from xdomain_dask.text.codes import after_break, number_of
from xdomain_dask.text.encoding import encode
from xdomain_dask.text.tokens import Tokenizer


def spoken(text, turns=None, tokenizer="standard"):
    """The article's tokens as the index gets them, with each speaker in brackets."""
    tokens, _, tags = encode([text], Tokenizer.of(tokenizer), [turns])
    words = tokens.forms.take(number_of(tokens.codes)).to_pylist()
    for tag in tags.to_pylist()[0]:
        assert after_break(tokens.codes)[tag["token"]]
        words[tag["token"]] = f"[{tag['value']}] {words[tag['token']]}"
    return " ".join(words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("JOURNALIST: Well\nPRIME MINISTER: No", "[JOURNALIST] Well [PRIME MINISTER] No"),
        ("Subjects: tax\n PRIME MINISTER:\nThank you.", "Subjects tax [PRIME MINISTER] Thank you"),
        ("\tQ\xa0\xa0 Why?\n\n\tMR. GIBBS:\xa0 Ask me.", "[Q] Why [MR. GIBBS] Ask me"),
        ("Q. Why?\nA. No.\nQ. Will you?\nA. I may.", "[Q] Why [A] No [Q] Will you [A] I may"),
        ("Ann: Do you?\nBo Li: I do.\nAnn: Why?", "[Ann] Do you [Bo Li] I do [Ann] Why"),
        ("MÜLLER: Ja.\nÖZ: Nein.\nMÜLLER: Doch.", "[MÜLLER] Ja [ÖZ] Nein [MÜLLER] Doch"),
        ("<p><b>HOST:</b> Hello.</p><p><b>LEE:</b> Hi.</p>", "[HOST] Hello [LEE] Hi"),
        ("HOST: Is it so? PM: It is.\nPM (cont): And", "[HOST] Is it so [PM] It is [PM] And"),
        (
            "Noon. MR. LEE: Hello. Q Why? MR. LEE: I see. Q Do you?",
            "Noon [MR. LEE] Hello [Q] Why [MR. LEE] I see [Q] Do you",
        ),
        ("HOST: Go to-\nPM: No.\nHOST; Why?", "[HOST] Go to [PM] No [HOST] Why"),
        ("HOST:\nMR PAGE: At 10:30 I said: no.", "[MR PAGE] At 10:30 I said no"),
        (
            "PRIME MINISTER\nHOST: Why?\nPRIME MINISTER\nNo.\nPRIME MINISTER: Yes.",
            "PRIME MINISTER [HOST] Why [PRIME MINISTER] No [PRIME MINISTER] Yes",
        ),
    ],
)
def test_labels_start_turns_and_are_no_words(text, expected):
    assert spoken(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The minister made one point: we must act.\nHe said: you will see.",
        "CANBERRA: The Prime Minister said that we would act.",
        "NOTE: You must sign it.\nWARNING: We check.\nNOTE: You may appeal.",
        "From: Ann Lee\nTo: Bo Li\nSubject: Will you come?\nFrom: Bo Li",
        "PRESIDENT: Ann Lee\nTREASURER: Bo Li\nSECRETARY: Cy Poe",
        "BACKGROUND: Dams leak.\nMETHODS: We measured.\nRESULTS: We found leaks.",
        "Sydney: Rain is likely.\nPerth: Fine and hot.\nSydney: Storms come later.",
        "Energy: We acted.\nBudget: We cut it.\nEnergy: We will act.\nBudget: We will cut.",
        "RAIL: It grew.\nROADS: They grew.\nPORTS: They grew.\nAIR: It fell.\nRAIL: It fell.",
        "QUESTION: Should the dam be built?\nThe council thinks so.",
    ],
)
def test_prose_with_colons_is_no_transcript(text):
    assert spoken(text) == " ".join(filter(None, Tokenizer().forms(text)))


@pytest.mark.parametrize("tokenizer", ["standard", "whitespace"])
def test_marked_up_turns_are_taken_as_they_are(tokenizer):
    text = "Ham. To be\nExit\nPM: or not"
    turns = [(0, 5, "Hamlet"), (11, 11, ""), (16, 16, "the ghost")]
    words = spoken(text, turns, tokenizer).replace(":", "")
    assert words == "[Hamlet] To be [] Exit [the ghost] PM or not"


def test_the_filed_speaker_is_known_by_name_office_or_share():
    transcripts = [
        {"PRIME MINISTER": 70, "JOURNALIST": 90, "PRIME MINISTER CLARK": 60},
        {"PRIME MINISTER": 80, "MRS HAWKE": 5, "MR HAWKE": 5},
        {"PM": 5, "LAWS": 30},
        {"BOB HAWKE": 5, "LAWS": 30},
        {"RJH": 30, "LAWS": 5},
        {"HOST": 30},
    ]
    names = sorted({name for transcript in transcripts for name in transcript})
    counts = [Counter({names.index(name): n for name, n in t.items()}) for t in transcripts]
    own = [{names[n] for n in labels} for labels in own_labels("Hawke, Robert", counts, names)]
    assert own == [
        *({"PRIME MINISTER"}, {"PRIME MINISTER", "MR HAWKE"}, {"PM"}, {"BOB HAWKE"}, {"RJH"}, set())
    ]
