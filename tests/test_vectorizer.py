import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.estimator import ClusterMetric
from xdomain_dask.vectorizer import TextVectorizer

TEXTS = ["Où est la gare ?", "où est la mer", "la gare est loin, loin", "où dort le chat"]


def test_function_words_come_from_the_data_and_counts_are_weighted_by_idf():
    vectorizer = TextVectorizer(n_components=None, function_words=3)
    weights = vectorizer.fit_transform(TEXTS).toarray()
    assert vectorizer.function_words_ == {"où", "est", "la"}
    assert {name for name in vectorizer.vocabulary_ if " " in name} == {"où est", "est la"}
    assert weights[2, vectorizer.vocabulary_["loin"]] == pytest.approx(2 * np.log(4))
    assert weights[0, vectorizer.vocabulary_["est la"]] == pytest.approx(np.log(2))


def test_reduction_is_the_truncated_svd():
    weights = TextVectorizer(n_components=None).fit_transform(TEXTS).toarray()
    left, values, _ = np.linalg.svd(weights)
    reduced = TextVectorizer(n_components=2).fit_transform(TEXTS)
    np.testing.assert_allclose(np.abs(reduced), np.abs(left[:, :2] * values[:2]), atol=1e-9)
    assert TextVectorizer(n_components=0.15).fit_transform(TEXTS).shape == (4, 3)


def test_resampling_gives_every_text_the_median_length_whatever_its_neighbours():
    texts = ["a b", "c d e f g", "h i j k l m n o p q r s"]
    vectorizer = TextVectorizer(n_components=None, function_words=0, resample=True).fit(texts)
    counts = (vectorizer.transform(texts).toarray() / vectorizer.idf_).round()
    assert [sorted(row[row > 0]) for row in counts] == [[2, 3], [1] * 5, [1] * 5]
    np.testing.assert_allclose(vectorizer.transform(texts[2:]).toarray(), counts[2:] * np.log(3))


def test_in_a_pipeline_with_a_tokenizer_of_the_user():
    texts = ["全部でいくら", "合計でいくらですか", "駅はどこ", "駅はどこですか"]
    vectorizer = TextVectorizer(n_components=3, tokenizer=list)
    pipeline = clone(make_pipeline(vectorizer, ClusterMetric(shrinkage=0.1)))
    vectors = pipeline.fit_transform(texts, ["price", "price", "way", "way"])
    distances = np.linalg.norm(vectors - pipeline.transform(["いくらですか"]), axis=1)
    assert distances[:2].max() < distances[2:].min()


@pytest.mark.parametrize("texts", [["gare", ""], ["gare", "zzz"], ["gare", np.nan], "gare"])
def test_unusable_texts_are_refused(texts):
    with pytest.raises(InputError, match=r"ext 1|one text"):
        TextVectorizer(n_components=2).fit(TEXTS).transform(texts)


def test_unknown_texts_are_zero_on_request():
    vectorizer = TextVectorizer(n_components=2, handle_unknown="zero").fit(TEXTS)
    assert vectorizer.transform(["zzz", "gare"]).any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize(
    "options",
    [{"n_components": 9}, {"min_df": 9}, {"function_words": "la"}, {"handle_unknown": "skip"}],
)
def test_bad_settings_are_named(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        TextVectorizer(**options).fit(TEXTS)
