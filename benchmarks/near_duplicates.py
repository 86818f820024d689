"""Near-duplicate texts beside rensa, images beside ImageHash, and table rows as they grow.

Needs `pip install rensa ImageHash`. Name jobs to run only those: texts, images, rows.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import imagehash
import numpy as np
import polars as pl
from PIL import Image, ImageOps
from rensa import RMinHash, RMinHashLSH
from timing import REAL_DATA, best_seconds, print_table

from heldout.similarity.coincidence import real_copies
from heldout.similarity.images import near_image_links
from heldout.similarity.links import near_links
from heldout.similarity.pairs import across
from heldout.similarity.texts import near_duplicates
from heldout.tables.hashing import row_hash

TRAIN_TEXTS, TEST_TEXTS = 160_000, 40_000
CHECKED_TEXTS = 4_000


def documents(rng, words, joiner):
    """Texts of 20 to 100 words at Zipf frequencies. A tenth of the test texts are edited copies."""
    weights = 1 / np.arange(1, len(words) + 1)
    lengths = rng.integers(20, 101, TRAIN_TEXTS + TEST_TEXTS)
    draws = rng.choice(len(words), lengths.sum(), p=weights / weights.sum())
    texts = np.split(draws, lengths.cumsum()[:-1])
    for row in range(TRAIN_TEXTS, len(texts), 10):
        copy = texts[rng.integers(TRAIN_TEXTS)].copy()
        edited = rng.random(len(copy)) < rng.uniform(0, 0.2)
        copy[edited] = rng.integers(len(words), size=edited.sum())
        texts[row] = copy
    texts = [joiner.join(words[text]) for text in texts]
    return texts[:TRAIN_TEXTS], texts[TRAIN_TEXTS:]


def word_trigrams(text):
    words = text.lower().split()
    return list(map(" ".join, zip(words, words[1:], words[2:], strict=False)))


def character_trigrams(text):
    return [text[start : start + 3] for start in range(len(text) - 2)]


def exact_pairs(train, test, trigrams):
    sets = [set(trigrams(text)) for text in test]
    holders = defaultdict(list)
    for j, shingles in enumerate(sets):
        for shingle in shingles:
            holders[shingle].append(j)
    pairs = set()
    for i, text in enumerate(train):
        own = set(trigrams(text))
        common = Counter(j for shingle in own & holders.keys() for j in holders[shingle])
        pairs |= {(i, j) for j, n in common.items() if 2 * n >= len(own) + len(sets[j]) - n}
    return pairs


def with_rensa(train, test, trigrams):
    """Its batch calls, with bands for high recall and each candidate checked by its estimate."""
    known = RMinHash.from_token_sets(map(trigrams, train), 128, 0)
    asked = RMinHash.from_token_sets(map(trigrams, test), 128, 0)
    index = RMinHashLSH(0.5, 128, 32)
    index.insert_many(known)
    answers = enumerate(index.query_all(asked))
    return [(i, j) for j, found in answers for i in found if known[i].jaccard(asked[j]) >= 0.5]


def timed(call, *arguments, repeats=2):
    """The best time, and the result."""
    results = []
    return best_seconds(lambda: results.append(call(*arguments)), repeats), results[0]


def quality(found, truth):
    right = len(set(found) & truth)
    return f"{right / len(truth):.3f}", f"{right / max(len(found), 1):.3f}"


def texts():
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    spelt = {"".join(rng.choice(letters, rng.integers(2, 10))): 0 for _ in range(50_000)}
    characters = [chr(0x4E00 + offset) for offset in range(5_000)]
    rows = []
    for name, words, joiner, trigrams in (
        ("Latin", list(spelt), " ", word_trigrams),
        ("Chinese", characters, "", character_trigrams),
    ):
        train, test = documents(rng, np.array(words, object), joiner)
        truth = exact_pairs(train, test[:CHECKED_TEXTS], trigrams)
        ours = timed(near_duplicates, train, test)
        peer = timed(with_rensa, train, test, trigrams)
        for tool, (seconds, pairs) in (("heldout", ours), ("rensa", peer)):
            checked = [pair for pair in pairs if pair[1] < CHECKED_TEXTS]
            ratio = f"{seconds / ours[0]:.1f}x"
            rows.append([name, tool, f"{seconds:.2f}", ratio, *quality(checked, truth)])
    print(f"200,000 texts; recall and precision on the first {CHECKED_TEXTS:,} test texts\n")
    print_table(["Script", "Tool", "Seconds", "Time / heldout's", "Recall", "Precision"], rows)


def photo(rng):
    """1024 x 768 pixels with detail at every scale, as photographs have."""
    layers = (
        Image.fromarray(rng.integers(0, 256, (3 * n, 4 * n, 3), np.uint8)).resize((1024, 768))
        for n in (1, 4, 16, 128)
    )
    return Image.fromarray(sum(np.asarray(layer) // 4 for layer in layers))


def with_imagehash(train, test):
    """Perceptual hashes at most 4 bits apart, compared in NumPy."""
    known, asked = (
        np.array([int(str(imagehash.phash(Image.open(path))), 16) for path in paths], np.uint64)
        for paths in (train, test)
    )
    return np.nonzero(np.bitwise_count(known[:, None] ^ asked) <= 4)


def altered_copies(paths, folder):
    """Resized, recompressed or mirrored, in turn."""
    for number, path in enumerate(paths):
        image = Image.open(path)
        changed = (image.reduce(2), image, ImageOps.mirror(image))[number % 3]
        changed.save(copy := folder / f"copy{number}.jpg", quality=40 if number % 3 == 1 else 85)
        yield copy


def near_images(train, test):
    return across(near_image_links(train + test), [len(train), len(test)])


def near_between(train, test):
    return across(near_links(pl.concat([train, test])), [len(train), len(test)])


def images():
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as scratch:
        photos = [Path(scratch, f"{number}.jpg") for number in range(300)]
        for path in photos:
            photo(rng).save(path, quality=90)
        hands = sorted(REAL_DATA.glob("sign_digits/*/*.JPG"))
        for name, paths in (("generated, 1024 x 768", photos), ("sign digits, 100 x 100", hands)):
            if not paths:
                continue
            train = [path for number, path in enumerate(paths) if number % 5]
            test = [*altered_copies(train[:60], Path(scratch)), *paths[::5]]
            truth = {(number, number) for number in range(60)}
            ours = timed(near_images, train, test, repeats=3)
            peer = timed(with_imagehash, train, test, repeats=3)
            for tool, (seconds, pairs) in (("heldout", ours), ("ImageHash", peer)):
                figures = f"{seconds:.2f}", f"{seconds / ours[0]:.1f}x"
                found = list(zip(*pairs, strict=True))
                rows.append([name, len(train + test), tool, *figures, *quality(found, truth)])
    header = ["Images", "Files", "Tool", "Seconds", "Time / heldout's", "Recall", "Precision"]
    print_table(header, rows)


def table_rows():
    rng, rows = np.random.default_rng(0), []
    for height, width in ((100_000, 30), (1_000_000, 30), (1_000_000, 3), (20_000, 1_000)):
        train = rng.normal(size=(height, width))
        test = rng.normal(size=(2_000, width))
        test[:1_000] = train[:1_000] + rng.normal(size=(1_000, width)) * 1e-4
        seconds, pairs = timed(near_between, pl.DataFrame(train), pl.DataFrame(test), repeats=1)
        found = quality(list(zip(*pairs, strict=True)), {(row, row) for row in range(1_000)})
        rows.append([f"{height:,} x {width:,}", f"{seconds:.2f}", *found])
    print_table(["Near-copies in a table", "Seconds", "Recall", "Precision"], rows)

    rows, values = [], rng.normal(size=(5_000_000, 12))
    for name, cells in (
        ("no equal rows", lambda: values),
        ("each row twice", lambda: values[np.arange(len(values)) // 2]),
        ("coarse columns", values.round),
    ):
        table = pl.DataFrame(cells())
        hashes = table.select(row_hash(table.schema)).to_series().to_numpy()
        seconds, copies = timed(real_copies, hashes, table.lazy())
        rows.append([name, f"{seconds:.2f}", f"{copies.sum():,}"])
    print_table(["Copies among 5,000,000 x 12", "Seconds", "Rows judged copies"], rows)


if __name__ == "__main__":
    jobs = {"texts": texts, "images": images, "rows": table_rows}
    for job in sys.argv[1:] or jobs:
        jobs[job]()
