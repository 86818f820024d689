import polars as pl
import pytest
from xxhash import xxh3_128_hexdigest

from heldout.errors import InputError
from heldout.tables.formats.image_folder import export_images, read_image_folder


def folder_of(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name, encoding="utf-8")
    return root


def test_a_folder_becomes_a_table_without_its_hidden_and_other_files(tmp_path):
    kept = ["cat/a.JPG", "cat/young/b.png", "狗/c.webp"]
    others = ["cat/._a.JPG", ".cache/d.jpg", "__MACOSX/cat/a.JPG", "cat/Thumbs.db", "README"]
    table = read_image_folder(folder_of(tmp_path, *kept, *others))
    assert table.to_dict(as_series=False) == {
        "file": kept,
        "image": [xxh3_128_hexdigest(name.encode()) for name in kept],
        "label": ["cat", "cat", "狗"],
    }


def test_images_without_labels_need_no_subfolders(tmp_path):
    table = read_image_folder(folder_of(tmp_path, "b.jpg", "a.jpg"), labelled=False)
    assert (table.columns, table["file"].to_list()) == (["file", "image"], ["a.jpg", "b.jpg"])


def test_linked_folders_are_followed_but_not_round_in_circles(tmp_path):
    folder_of(tmp_path, "data/cat/a.jpg", "elsewhere/b.jpg")
    (tmp_path / "data/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/cat/again").symlink_to(tmp_path / "data")
    assert read_image_folder(tmp_path / "data")["file"].to_list() == ["cat/a.jpg", "dog/b.jpg"]


@pytest.mark.parametrize(
    ("pattern", "groups"),
    [
        (r"^p(\d+)_", ["1", "12"]),
        (r"p\d+", ["p1", "p12"]),
        (r"p(\d+)_(\w)", ["1/l", "12/r"]),
        (r"/(\w+)/", ["north", "south"]),
        (r"^([^/]+)_", ["p1", "p12"]),
    ],
)
def test_a_pattern_reads_the_group(tmp_path, pattern, groups):
    folder_of(tmp_path, "ill/north/p1_left.jpg", "well/south/p12_right.jpg")
    assert read_image_folder(tmp_path, pattern)["group"].to_list() == groups


@pytest.mark.parametrize(
    ("names", "pattern", "message"),
    [
        (["cat/notes.txt"], None, "holds no images"),
        (["cat/a.jpg", "b.jpg"], None, "in no class's subfolder: 'b.jpg'"),
        (["train/cat/a.jpg", "test/cat/b.jpg"], None, "already split"),
        (["cat/p1_a.jpg", "cat/b.jpg"], r"p(\d)_", "no group in 1 of 2 names: 'cat/b.jpg'"),
        (["cat/a.jpg"], "(", "not a regular expression"),
        ([], None, "is not a folder"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, names, pattern, message):
    with pytest.raises(InputError, match=message):
        read_image_folder(folder_of(tmp_path / "data", *names), pattern)


def test_an_empty_file_is_named(tmp_path):
    (folder_of(tmp_path, "cat/a.jpg") / "cat/b.jpg").touch()
    with pytest.raises(InputError, match=r"b\.jpg is empty"):
        read_image_folder(tmp_path)


@pytest.fixture
def images(tmp_path):
    names = ["cat/1.JPG", "dog/2.png", "cat/3.JPG", "dog/4.png", "dog/5.png"]
    folder_of(tmp_path / "data", *names)
    return pl.DataFrame(
        {
            "source": [str(tmp_path / "data" / name) for name in names],
            "suffix": [name[-4:] for name in names],
            "part": ["train", "validation", "test", "test", "test"],
            "id": ["e", "d", "c", "b", "a"],
            "label": ["cat", "../dog", None, None, None],
        }
    )


def test_the_test_folder_gives_no_label_away(tmp_path, images):
    out = tmp_path / "out"
    export_images(images, out)
    written = {p.relative_to(out).as_posix(): p for p in out.rglob("*") if p.is_file()}
    assert {name: path.read_text() for name, path in written.items()} == {
        "train/cat/e.JPG": "cat/1.JPG",
        "validation/%2E.%2Fdog/d.png": "dog/2.png",
        "test/c.png": "cat/3.JPG",
        "test/b.png": "dog/4.png",
        "test/a.png": "dog/5.png",
    }
    facts = {(p.is_symlink(), p.stat().st_nlink, p.stat().st_mtime) for p in written.values()}
    assert facts == {(False, 1, 946_684_800)}


def test_old_images_never_mix_with_new_ones(tmp_path, images):
    out = folder_of(tmp_path / "out", "test/mine.jpg")
    with pytest.raises(InputError, match="already exists"):
        export_images(images, out)
    assert [path.name for path in out.rglob("*")] == ["test", "mine.jpg"]
