import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge

from heldout.selection.encoding.ngrams import hashed_ngrams
from heldout.selection.encoding.outcomes import rough_ridge


def buckets(*texts):
    matrix = hashed_ngrams(pl.Series(texts, dtype=pl.String))
    return [set(row.tolist()) for row in np.split(matrix.indices, matrix.indptr[1:-1])]


@given(st.lists(st.none() | st.text(), min_size=1, max_size=6))
def test_a_text_is_hashed_alike_among_any_others(texts):
    assert buckets(*texts) == [buckets(text)[0] for text in texts]


def test_chinese_gives_characters_pairs_and_triples():
    whole, word = buckets("非常好吃", "好吃")
    assert (len(whole), len(word)) == (4 + 3 + 2, 2 + 1) and word < whole


def test_case_and_width_do_not_matter():
    assert buckets("ＷＩＮ Cash") == buckets("win cash") != buckets("cash win")


def test_the_rough_ridge_is_close_to_the_exact_one():
    words = sparse.random_array((200, 300), density=0.03, random_state=0, format="csr") * 0.5
    outcomes = np.random.default_rng(0).normal(size=(200, 2))
    outcomes -= outcomes.mean(axis=0)
    exact = Ridge().fit(words.toarray(), outcomes).coef_.T
    np.testing.assert_allclose(rough_ridge(words, outcomes), exact, atol=0.01)
