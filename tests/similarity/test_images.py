import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageOps

from heldout.errors import InputError
from heldout.similarity import fingerprints
from heldout.similarity.images import near_image_links
from tests.similarity.between import near_between, near_images
from tests.similarity.generated import linked_sets, pair_set

CHANGES = {
    "small.jpg": lambda image: image.resize((48, 40)),
    "large.png": lambda image: image.resize((333, 251)),
    "mirrored.jpg": ImageOps.mirror,
    "turned.bmp": lambda image: image.rotate(90, expand=True),
    "palette.gif": lambda image: image,
    "alpha.png": lambda image: image.convert("RGBA"),
    "print.jpg": lambda image: image.convert("CMYK"),
}


def picture(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    return Image.fromarray(pixels).resize((120, 90))


def saved(image, path):
    image.save(path, quality=40)
    return path


@pytest.fixture
def originals(tmp_path):
    return [saved(picture(seed), tmp_path / f"{seed}.png") for seed in range(30)]


def test_altered_copies_are_found_and_nothing_else(tmp_path, originals):
    copies = [
        saved(change(picture(seed)), tmp_path / name)
        for seed, (name, change) in enumerate(CHANGES.items())
    ]
    found = near_images(originals[:20], copies + originals[20:])
    assert pair_set(found) == {(n, n) for n in range(len(CHANGES))}


def test_different_photos_of_hands_are_not_taken_for_copies(tmp_path, real_file):
    photos = sorted(real_file("sign_digits").glob("*/*.JPG"))
    copies = [
        saved(ImageOps.mirror(Image.open(photo)).resize((64, 64)), tmp_path / f"{n}.jpg")
        for n, photo in enumerate(photos[:40])
    ]
    found = linked_sets(near_image_links(photos + copies), range(657))
    assert found == {frozenset({n, 617 + n}) for n in range(40)}


def test_sixteen_bit_scans_match_their_eight_bit_copies(tmp_path):
    scans = [np.asarray(picture(seed).convert("L")) for seed in range(3)]
    deep = [
        saved(Image.fromarray(scan.astype(np.uint16) * 200), tmp_path / f"{n}.png")
        for n, scan in enumerate(scans)
    ]
    copy = saved(Image.fromarray(scans[1]), tmp_path / "copy.jpg")
    assert pair_set(near_images(deep, [copy])) == {(1, 0)}


def test_blank_images_and_one_shape_in_other_colours_match_nothing(tmp_path):
    paths = []
    for colour in ("red", "green", "blue"):
        image = Image.new("RGB", (64, 64), colour)
        paths.append(saved(image, tmp_path / f"blank-{colour}.png"))
        image.paste("white", (10, 10, 30, 40))
        paths.append(saved(image, tmp_path / f"{colour}.png"))
    assert not pair_set(near_image_links(paths))


def test_a_table_of_paths_is_compared_by_its_images(tmp_path, originals):
    copy = saved(ImageOps.mirror(picture(4)), tmp_path / "copy.jpg")
    train, test = (pl.DataFrame({"file": map(str, p)}) for p in (originals, [originals[0], copy]))
    assert pair_set(near_between(train, test, image_column="file")) == {(4, 1)}


@pytest.mark.parametrize("kept_bytes", [0, 20, 1_000, None])
def test_a_broken_or_absent_file_is_named(tmp_path, originals, kept_bytes):
    broken = tmp_path / "broken.png"
    if kept_bytes is not None:
        broken.write_bytes(originals[0].read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=r"broken\.png cannot be read as an image"):
        near_image_links([*originals, broken])


@pytest.mark.parametrize("side", [12_000, 50_000])
def test_a_huge_image_is_refused_from_its_header_alone(tmp_path, side):
    (tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255\n")
    with pytest.raises(InputError, match=r"huge\.pgm has more than 120,000,000 pixels"):
        near_image_links([tmp_path / "huge.pgm"])


def test_the_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setattr(fingerprints, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[images\]'"):
        near_image_links(["a.png"])
