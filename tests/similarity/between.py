"""Links within one table, seen as pairs between two."""

import numpy as np
import polars as pl

from heldout.similarity.images import near_image_links
from heldout.similarity.links import near_links
from heldout.similarity.pairs import across, chosen, joined
from heldout.similarity.rows import LooseRows


def copies_between(a, b):
    return across(LooseRows(pl.concat([a, b])).copies(), [len(a), len(b)])


def near_images(a, b):
    return across(near_image_links([*a, *b]), [len(a), len(b)])


def near_rows(a, b=None):
    if b is None:
        return joined(LooseRows(a).links())
    return _but_copies(near_rows(pl.concat([a, b])), a, b)


def near_between(a, b, image_column=None):
    return _but_copies(near_links(pl.concat([a, b]), image_column), a, b)


def _but_copies(links, a, b):
    pairs = across(links, [len(a), len(b)])
    return chosen(pairs, ~np.isin(pairs[1], copies_between(a, b)[1]))
