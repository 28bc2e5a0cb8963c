import gzip
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st

from xdomain_dask.errors import InputError
from xdomain_dask.inputs.vector_files import read_vectors, write_vectors

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "formats" / "vectors"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no format samples")


@pytest.fixture
def save(tmp_path):
    def save(data, name="vectors.txt"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return str(tmp_path / name)

    return save


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.text("ab_ é\n\u00a01", min_size=1, max_size=4), min_size=1, unique=True),
    st.integers(2, 9),
    st.booleans(),
    st.integers(0, 1000),
)
def test_gensim_and_we_load_what_we_write(terms, width, binary, seed):
    vectors = np.random.default_rng(seed).normal(size=(len(terms), width)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/vectors"
        names = write_vectors(path, terms, vectors, binary=binary)
        theirs, ours = KeyedVectors.load_word2vec_format(path, binary=binary), read_vectors(path)
    assert theirs.index_to_key == ours.terms == names
    assert all(name == term for name, term in zip(names, terms, strict=True) if term.isalnum())
    np.testing.assert_array_equal(theirs.vectors, vectors)
    np.testing.assert_array_equal(ours.vectors, vectors)


@pytest.mark.parametrize(("binary", "header"), [(False, True), (False, False), (True, True)])
def test_files_of_many_blocks_from_gensim(tmp_path, binary, header):
    model = KeyedVectors(300)
    terms = [f"wörd{i}" for i in range(4000 if binary else 1500)]
    model.add_vectors(terms, np.random.default_rng(0).normal(size=(len(terms), 300)))
    path = tmp_path / "vectors"
    model.save_word2vec_format(str(path), binary=binary, write_header=header)
    (tmp_path / "v.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("README.txt", "About")
        archive.write(path, "vectors")
    for name in ("vectors", "v.gz", "v.zip"):
        result = read_vectors(str(tmp_path / name))
        assert result.terms == terms
        np.testing.assert_array_equal(result.vectors, model.vectors)


@pytest.mark.parametrize(
    "data",
    [
        "2 2\r\na 1 2 \r\n\r\nb c 3 4\r\n".encode("utf-8-sig"),
        "2 2\na\t1\t+2\nb c  3.0 4e0".encode("utf-16"),
        b"2 2\ra 1 2\rb c 3 4\r",
    ],
)
def test_text_as_people_save_it(save, data):
    result = read_vectors(save(data))
    assert (result.terms, result.vectors.tolist()) == (["a", "b c"], [[1, 2], [3, 4]])


def test_duplicates_and_zero_vectors_are_set_aside(save):
    result = read_vectors(save("4 2\na 1 2\nb 0 0\na 3 4\nc 5 6\n"))
    assert (result.terms, result.vectors.tolist()) == (["a", "c"], [[1, 2], [5, 6]])
    assert result.set_aside == [(3, "'b' has a zero vector"), (4, "'a' is a duplicate of line 2")]


@pytest.mark.parametrize("numbers", [b"1 2", np.ones(2, "<f4").tobytes()])
def test_a_term_cut_inside_a_character_is_set_aside(tmp_path, numbers):
    rows = b"".join(b"%b %b\n" % (term, numbers) for term in (b"a", "東京".encode()[:-1], b"b"))
    (tmp_path / "cut").write_bytes(b"3 2\n" + rows)
    file = read_vectors(str(tmp_path / "cut"))
    assert (file.terms, file.set_aside) == (
        ["a", "b"],
        [(3, "'東\ufffd' is cut inside a character")],
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"2 2\na 1\nb 3 4\n", "line 2: expected a term and 2 numbers, found 1"),
        (b"a 1\nb 3 4\nc 5 6\n", "line 1: expected a term and 2 numbers, found 1"),
        (b"2 2\na 1 2\nb 3 4 5\n", "line 3: expected a term and 2 numbers, found 3"),
        (b"2 2\na 1 2\nb\xff 3 4\n", "line 3: .* not UTF-8"),
        (b"2 2\na 1 2\nb 3\xff 4\n", "line 3: .* is not a number"),
        (b"2 2\na 1,5 2,5\nb 3,5 4,5\n", "line 2: '1,5' is not a number"),
        (b"2 2\na 1 2\nb 3 nan\n", "line 3: 'b' has NaN"),
        (b"2 2\na 1 2\nb 3 1e99\n", "line 3: 'b' has NaN or infinity"),
        (b"3 2\na 1 2\nb 3 4\n", "line 1: the header promises 3 vectors, but the file holds 2"),
        (b"2 2\na " + np.ones(2, "<f4").tobytes() + b"b \0\0", "line 3: .*truncated"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
        (gzip.compress(b"a 1 2\nb 3 4\n", mtime=0)[:-9], "truncated"),
        (b"", "expected a term"),
        (b"0 2\n", "no usable vector"),
    ],
)
def test_faults_name_the_file_and_the_line(save, data, message):
    with pytest.raises(InputError, match=f"vectors.txt.*{message}"):
        read_vectors(save(data))


@needs_samples
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("crime-and-punishment.vec", {}),
        ("euclidean_vectors.bin", {"binary": True}),
        ("high_precision.kv.bin", {"binary": True}),
        ("high_precision.kv.txt", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_samples_agree_with_gensim(name, options):
    theirs = KeyedVectors.load_word2vec_format(str(SAMPLES / name), **options)
    ours = read_vectors(str(SAMPLES / name))
    assert ours.terms == theirs.index_to_key
    np.testing.assert_array_equal(ours.vectors, theirs.vectors)
