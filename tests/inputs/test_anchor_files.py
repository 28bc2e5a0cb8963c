import pytest

from xdomain_dask.errors import InputError
from xdomain_dask.inputs.anchor_files import read_anchor_pairs


@pytest.fixture
def read(tmp_path):
    def read(text, name="anchors.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return read_anchor_pairs(str(tmp_path / name))

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("anchors.txt", "\ufeff# frequent words\ncat  chat\r\n\r\ndog chien"),
        ("anchors.txt", "cat, chat\ndog,chien\n"),
        ("anchors.txt", "target base\nchat cat\nchien dog\n"),
        ("anchors.txt", "remark\tbase\ttarget\n\tcat\tchat\nsure\tdog\tchien\n"),
        ("anchors.tsv", "Base\tTarget\ncat\tchat\ndog\tchien\t\n"),
        ("anchors.csv", 'base;target\n"cat";chat\ndog;chien\n'),
        ("anchors.csv", "Our anchors\n\ntarget,remark,base\nchat,,cat\nchien,sure,dog\n"),
        ("anchors.csv", "cat chat\ndog chien\n"),
    ],
)
def test_each_way_of_saving_gives_the_same_pairs(read, name, text):
    assert read(text, name) == [("cat", "chat"), ("dog", "chien")]


@pytest.mark.parametrize("first_line", ["a b", "base target"])
def test_terms_with_spaces_need_a_tab(read, first_line):
    assert read(f"{first_line}\nnew york\tsydney\n")[-1] == ("new york", "sydney")
    with pytest.raises(InputError, match=r"line 2: .*tab"):
        read(f"{first_line}\nnew york sydney\n")


def test_a_remark_does_not_stand_in_for_a_missing_term(read):
    with pytest.raises(InputError, match=r"line 2: .*\['cat'\]"):
        read("base,target,remark\ncat,,unsure\n", "anchors.csv")


def test_a_file_with_no_pairs_is_refused(read):
    with pytest.raises(InputError, match="no anchors"):
        read("\n")
