import shutil

import pytest

from heldout.report.writing import write_report


@pytest.fixture(autouse=True)
def english_locale(monkeypatch):
    monkeypatch.delenv("LANGUAGE", raising=False)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture
def written(tmp_path):
    """The text of a subject's report."""

    def write(subject, suffix=".html", lang=None):
        path = tmp_path / f"report{suffix}"
        write_report(subject, path, lang)
        return path.read_text(encoding="utf-8")

    return write


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def opened(browser, tmp_path):
    """A subject's report in Chromium. Any console message or request fails the test."""
    path, faults = tmp_path / "report.html", []
    page = browser.new_page()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_report(subject, lang=None):
        write_report(subject, path, lang)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []
