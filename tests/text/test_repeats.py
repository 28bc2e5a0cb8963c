from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.text.repeats import repeated_lines, token_ranges
from xdomain_dask.text.tokens import Tokenizer


def found(texts, share=0.5):
    return [each.line for each in repeated_lines(texts, share)]


def test_speakers_reprints_and_the_ends_of_wrapped_sentences_are_not_repeated_lines():
    wrapped = "{} of the many words in a sentence about the\nUnited Nations.\nHAWKE:\nAll ours."
    assert found([wrapped.format(start) for start in ("One", "Two", "Six")]) == ["All ours."]
    signed = [Tokenizer().cleaned(f"{news}\nDwight D. Eisenhower") for news in "abc"]
    assert found(signed) == ["Dwight D. Eisenhower"]
    assert found(["The same text"] * 9) == []


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(["<p>Our Gazette 7</p>", "har-", "bour, l'État", "", "!"])))
def test_the_ranges_hold_just_the_lines_tokens(lines):
    text = "\n".join(lines)
    tokens = list(filter(None, Tokenizer().forms(text)))
    ranges = token_ranges(text, None, {"our gazette"}, Tokenizer())
    assert [tokens[each.start : each.stop] for each in ranges] == [
        ["Our", "Gazette", "7"]
    ] * text.count("Gazette")
