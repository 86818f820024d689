import pytest

from heldout.tables import cells
from heldout.tables.formats import delimited, json_lines, text, text_file
from heldout.tables.kinds import survey


def shrink(patch):
    """Send small files down the path of big ones: a sample, then blocks."""
    for module in (text, delimited, json_lines):
        patch.setattr(module, "HEAD_BYTES", 120)
    patch.setattr(text_file, "BLOCK_BYTES", 400)
    patch.setattr(survey, "SAMPLE_ROWS", 8)
    patch.setattr(cells, "_FEWEST_BATCH_ROWS", 16)
    patch.setattr(cells, "_BATCH_CELLS", 1)


@pytest.fixture
def big(monkeypatch):
    shrink(monkeypatch)


@pytest.fixture(params=["whole", "streamed"])
def either_size(request, monkeypatch):
    if request.param == "streamed":
        shrink(monkeypatch)
