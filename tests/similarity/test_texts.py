import re
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.errors import InputError
from heldout.similarity import jaccard, shingles, texts
from heldout.similarity.texts import near_duplicates, near_text_links
from tests.similarity.generated import linked_sets, sentences

WORD = re.compile(r"[\u3041-\u3096\u4e00-\u9fff😀]|[^\W\u3041-\u3096\u4e00-\u9fff]+")


def shingle_set(text):
    words = WORD.findall(unicodedata.normalize("NFKC", text or "").lower())
    return {tuple(words[i : i + 3]) for i in range(max(len(words) - 2, min(len(words), 1)))}


def by_definition(train, test, threshold=0.5):
    asked = list(map(shingle_set, test))
    return [
        (i, j)
        for i, a in enumerate(map(shingle_set, train))
        for j, b in enumerate(asked)
        if not a.isdisjoint(b) and len(a & b) / len(a | b) >= threshold
    ]


PIECES = [
    "a ",
    "B ",
    "b, ",
    "好",
    "吃",
    "，",
    "É",
    "e\u0301 ",
    "Ａ",
    "😀",
    "\0",
    "\n",
    "longer_than_8",
    "の",
]
TEXTS = st.lists(
    st.none() | st.lists(st.sampled_from(PIECES), max_size=9).map("".join), max_size=25
)


@given(TEXTS, TEXTS, st.sampled_from([0.1, 1 / 3, 0.5, 0.8, 1]))
def test_the_pairs_are_those_of_the_definition(train, test, threshold):
    test = test + [f"{text} a" for text in train if text]
    assert near_duplicates(train, test, threshold) == by_definition(train, test, threshold)


def test_chunks_and_batches_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    train, test = sentences(rng, 300, 9, vocabulary=3), sentences(rng, 100, 9, vocabulary=3)
    train[5] = train[5].upper().replace("W", "Ｗ") * 20
    monkeypatch.setattr(shingles, "_CHUNK_BYTES", 100)
    monkeypatch.setattr(jaccard, "_STEPS_AT_ONCE", 500)
    monkeypatch.setattr(jaccard, "_KEYS_IN_CACHE", 7)
    assert near_duplicates(train, test) == by_definition(train, test) != []


@pytest.mark.parametrize("name", ["SMSSpamCollection", "waimai_10k.csv"])
def test_real_messages_and_reviews(real_file, name):
    lines = real_file(name).read_text(encoding="utf-8").splitlines()
    plain = [
        re.sub(r"[^\x20-\x7e\u4e00-\u9fff，。！]", "", re.split("[\t,]", s, maxsplit=1)[1])
        for s in lines
    ]
    train, test = plain[1:2_500], plain[2_500:3_200]
    assert near_duplicates(train, test) == by_definition(train, test) != []


def test_a_long_common_footer_puts_no_pair_up_for_comparison():
    rng = np.random.default_rng(0)
    footer = sentences(rng, 1, words=20)[0]
    letters = pl.Series([f"{body} {footer}" for body in sentences(rng, 400, words=11)])
    sets = jaccard.sets_of(shingles.shingles_of(letters))
    assert sets.hopeful(0.5).all()
    assert jaccard._prefixes(sets, 0.5)[0].nnz < 50


def test_text_copied_hundreds_of_times_gives_every_pair():
    rng = np.random.default_rng(0)
    spam = sentences(rng, 1)[0]
    train = sentences(rng, 100) + [spam] * 200 + [f"{spam} call {n}" for n in range(200)]
    test = [spam] * 150 + sentences(rng, 50)
    assert near_duplicates(train, test) == [(i, j) for i in range(100, 500) for j in range(150)]


@pytest.mark.parametrize(
    "column", [list, tuple, pl.Series, pd.Series, lambda v: np.array(v, object), pd.Categorical]
)
def test_any_column_of_texts_will_do(column):
    train, test = (
        column(["ok", None, "", "送餐很快，味道不错"]),
        column([None, "送餐很快味道不错啊", "OK!", ""]),
    )
    assert near_duplicates(train, test) == [(0, 2), (3, 1)]


def test_the_callers_column_is_left_as_it_was():
    column = pl.Series(["Ｈｅｌｌｏ"])
    assert near_duplicates(column, ["hello", float("nan")]) == [(0, 0)]
    assert column.to_list() == ["Ｈｅｌｌｏ"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], ["a"], 0), "above 0"),
        ((["a"], ["a"], 50), "at most 1"),
        ((["a"], ["a"], "0.5"), "must be a number"),
        (("a text", ["a"]), "train_texts is one text"),
        ((["a"], [1, 2]), "test_texts must hold texts"),
        (([["a", "b"]], ["a"]), "one column"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        near_duplicates(*arguments)


def test_too_many_pairs_are_refused():
    side = ["the same words again"] * (int(texts.MOST_PAIRS**0.5) + 1)
    with pytest.raises(InputError, match="too many to list"):
        near_duplicates(side, side)


@pytest.mark.parametrize("budget", [0, 5_000_000])
def test_links_span_each_cluster_with_or_without_the_exact_search(monkeypatch, budget):
    monkeypatch.setattr(jaccard, "_LINKING_STEPS", budget)
    monkeypatch.setattr(jaccard, "_LINKING_STEPS_A_SET", 0)
    rng = np.random.default_rng(0)
    first, second, *others = sentences(rng, 100)
    rows = [f"{first} w{n}" for n in range(300)] + [second] * 3 + others + ["ok", "ok", None]
    found = linked_sets(near_text_links(pl.Series(rows)), range(len(rows)))
    assert found == {frozenset(range(300)), frozenset(range(300, 303))}


def test_links_do_not_grow_with_the_square_of_a_cluster():
    spam = sentences(np.random.default_rng(0), 1)[0]
    links = near_text_links(pl.Series([f"{spam} number {n}" for n in range(5_000)]))
    assert len(links[0]) < 20 * 5_000
    assert len(linked_sets(links, range(5_000)).pop()) == 5_000
