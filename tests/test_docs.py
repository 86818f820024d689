"""The manual's examples run, its links lead somewhere, and its command reference is current."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from heldout.cli.app import main
from tests.reference import reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
_BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)


def run_command(line):
    """heldout runs in this process, which spares each example the imports."""
    words = shlex.split(line.replace("\\\n", " "), comments=True)
    if words[0] == "heldout" and not any(word in ("|", ">", "&&") or "*" in word for word in words):
        return main(words[1:])
    path = f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH"
    return subprocess.run(["bash", "-c", f"{path}; {line}"], check=False).returncode


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    blocks = _BLOCK.findall(page.read_text(encoding="utf-8"))
    if any("import torch" in code for _, code in blocks):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    names = {"__name__": "__main__"}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in _COMMAND.findall(code):
            wanted = re.search(r"# exit (\d)$", line)
            assert run_command(line) == (int(wanted[1]) if wanted else 0), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_command_reference_is_current():
    stored = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert stored == reference(), "run: python -m tests.reference"
