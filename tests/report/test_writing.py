import re

import pytest
from msgspec.structs import replace

from heldout.auditing.results import Audit
from heldout.errors import InputError
from heldout.report.record import PartSummary
from heldout.report.writing import write_report
from heldout.scoring.api import score
from tests.report import records


def test_an_earlier_report_is_replaced(tmp_path):
    for path in (tmp_path / "new" / "a.html", tmp_path / "a.md"):
        write_report(records.record(name="first"), path)
        write_report(records.record(name="second"), path)
        assert "second" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["README.md", "index.html", "data.csv"])
def test_any_other_file_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write_report(Audit(), tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"


def test_a_folder_a_strange_suffix_and_a_strange_language_are_refused(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        write_report(Audit(), tmp_path)
    with pytest.raises(InputError, match=r"\.html or \.md"):
        write_report(Audit(), tmp_path / "report.pdf")
    with pytest.raises(InputError, match="no language"):
        write_report(Audit(), tmp_path / "report.html", "klingon")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("classes", "letter"), [(2, '"'), (40, '"'), (40, "類"), (10_000, "x")])
def test_a_report_stays_under_two_megabytes(written, classes, letter):
    name = letter * 3000
    labels = tuple(f"{n:05}{name[:200]}" for n in range(classes))
    few = labels[:40]
    small = records.record(few, name=name)
    held = small.test.score if classes <= 40 else score(labels * 2, (labels * 2)[::-1])
    names = [f"{n}{name}" for n in range(1000)]
    huge = replace(
        small,
        parts={"train": PartSummary(rows=10**9, classes=dict.fromkeys(labels, 10**5))},
        audit=Audit(tuple(map(records.finding, names))),
        accepted=tuple(map(records.finding, names[:500])),
        selection=replace(records.selection(few, trials=5000, name=name), score=held),
        outside_scores=dict.fromkeys(names, held),
        outside_curves=dict.fromkeys(names, records.training_curve(20_000)),
        test=replace(small.test, score=held),
        forward=(records.forward(few, periods=1000, model=name),) * 100,
        history=small.history * 1000,
        log=records.log(1000, name),
        data_hashes=dict.fromkeys(names, "f" * 32),
    )
    page = written(huge)
    assert len(page.encode()) < 2_000_000
    assert "500 of 5,000 are shown" in page


def test_the_page_names_no_outside_address(written):
    assert (
        re.findall(r'(?:src|href)="(?!data:|#)|url\(|@import|https?:', written(records.record()))
        == []
    )


@pytest.mark.parametrize("suffix", [".html", ".md"])
def test_control_codes_and_undecodable_file_names_are_spelt_out(written, suffix):
    page = written(records.record(name="a\x1b[2J\nb\udcff"), suffix)
    assert "\x1b" not in page and "x1b" in page and "udcff" in page


def test_the_same_record_gives_the_same_bytes(written):
    assert written(records.record()) == written(records.record())
