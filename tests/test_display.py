from rich.cells import cell_len

from heldout.display import WIDTH, Command, Grid, Line, as_html, as_text
from heldout.phrases import Phrase, say
from heldout.results import from_stored, to_stored


def test_chinese_lines_up_and_wraps():
    lines = as_text([Grid(["name", "rows"], [["總價元", "1"], ["price", "2"]])]).splitlines()
    assert len({cell_len(line[:-1]) for line in lines[1:]}) == 1
    assert max(map(cell_len, as_text([Line("測試集只用一次。" * 30)]).splitlines())) <= WIDTH


def test_users_text_stays_text():
    blocks = [Line("\x1b[2J<b>"), Grid(["<b>"], [["<b>"]]), Command("<b>", "<b>")]
    assert "\x1b" not in as_text(blocks)
    assert "<b>" not in as_html(blocks)


def test_a_command_is_never_wrapped():
    assert len(as_text([Command("heldout split " + "--drop x " * 40)]).splitlines()) == 1


def test_a_stored_phrase_can_still_be_translated():
    phrase = say("{rows} {part} in {name}", rows=1200, part=say("test rows"), name="{rows}")
    stored = from_stored(to_stored(phrase), Phrase)
    assert str(stored) == "1,200 test rows in {rows}"
    assert stored.translated({"test rows": "測試列"}) == "1,200 測試列 in {rows}"
