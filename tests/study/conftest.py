import pytest

from heldout import Study
from tests.study.tables import customers


@pytest.fixture
def study(tmp_path):
    return Study.create(tmp_path / "churn.study", customers(), target="churn", id="id")
