import numpy as np
import polars as pl
import pytest

from heldout.similarity.links import free_text_columns, near_links
from tests.similarity.between import near_between
from tests.similarity.generated import frame, linked_sets, pair_set, sentences

STOCK = "The customer did not leave a comment about this order at the time of purchase"


def linked(table):
    return linked_sets(near_links(table), range(table.height))


def test_free_text_is_told_from_categories_and_codes():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "review": sentences(rng, 60) + [STOCK] * 340,
            "评论": ["".join(map(chr, row)) for row in rng.integers(0x4E00, 0x5000, (400, 20))],
            "reason": rng.choice(sentences(rng, 12), 400),
            "code": [f"{n:040x}" for n in range(400)],
            "name": sentences(rng, 400, words=2),
            "amount": rng.random(400),
        }
    )
    assert free_text_columns(table) == ["review", "评论"]


@pytest.mark.parametrize("stock_rows", [30, 600])
@pytest.mark.parametrize("ending", ["", " {}"])
def test_a_stock_comment_links_nothing_but_a_copied_one_does(stock_rows, ending):
    rng = np.random.default_rng(0)
    comments = sentences(rng, 1_000 - stock_rows, words=12)
    comments[1] = comments[0] + " again"
    comments += [STOCK + ending.format(n) for n in range(stock_rows)]
    table = frame(rng.normal(size=(1_000, 5))).with_columns(comment=pl.Series(comments))
    assert linked(table) == {frozenset({0, 1})}


def test_in_a_table_of_texts_hundreds_of_edited_copies_stay_together():
    rng = np.random.default_rng(0)
    rows = [f"{STOCK} {n}" for n in range(300)] + sentences(rng, 2_000) + ["ok"] * 20
    assert linked(pl.DataFrame({"text": rows})) == {frozenset(range(300))}


def test_copies_are_found_among_texts_that_all_come_from_one_template():
    rows = [f"{STOCK} {STOCK[::-1]} {end}" for end in sentences(np.random.default_rng(0), 500, 6)]
    rows.append(rows[0] + " thanks")
    assert linked(pl.DataFrame({"text": rows})) == {frozenset({0, 500})}


def test_two_text_columns_do_not_chain_the_table():
    rng = np.random.default_rng(0)
    questions, answers = sentences(rng, 301), sentences(rng, 301)
    table = pl.DataFrame(
        {
            "question": [questions[n // 2] for n in range(600)],
            "answer": [answers[(n + 1) // 2] for n in range(600)],
        }
    )
    assert max(map(len, linked(table))) == 2


def test_near_between_names_each_altered_row_and_leaves_out_equal_ones():
    rng = np.random.default_rng(0)
    table = frame(rng.normal(size=(300, 4))).with_columns(text=pl.Series(sentences(rng, 300)))
    train, fresh = table[:250], table[250:]
    noisy = train[:5].with_columns(pl.col(pl.Float64) + 1e-6)
    edited = fresh[:1].with_columns(text=train["text"][5:6] + " indeed")
    test = pl.concat([noisy, edited, train[6:8], fresh[1:]])
    assert pair_set(near_between(train, test)) == {(n, n) for n in range(6)}
