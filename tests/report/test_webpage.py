"""The page in a real browser."""

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from sklearn import metrics

from heldout.phrases import number
from heldout.scoring.api import compare, score
from tests.report import records
from tests.report.records import MARKUP

SLIDE_THROUGH = """form => {
  const slider = form.elements.stop, seen = [];
  for (let at = 0; at <= slider.max; at++) {
    slider.value = at;
    slider.dispatchEvent(new Event("input", {bubbles: true}));
    seen.push([...form.querySelectorAll("output, tbody td")].map(field => field.textContent));
  }
  return seen;
}"""


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_the_slider_gives_the_librarys_own_figures(opened, positive):
    truth, chance = records.predictions(rows=1500)
    chance = chance[:, ["no", "yes"].index(positive)]
    held = score(truth, probability=chance, positive=positive)
    page = opened(records.record(selection=replace(records.selection(), score=held)))
    seen = page.locator("#validation form").evaluate(SLIDE_THROUGH)
    thresholds = held.curves.tradeoff.thresholds[::-1]
    assert len(seen) == len(thresholds) > 100
    assert len({stop[0] for stop in seen}) == len(seen)
    for (shown, precision, recall, *cells), threshold in list(zip(seen, thresholds, strict=True))[
        ::9
    ]:
        again = score(truth, probability=chance, positive=positive, threshold=threshold)
        assert float(shown) == pytest.approx(threshold, rel=0.006)
        assert precision == number(again.metrics["precision"].value)
        assert recall == number(again.metrics["recall"].value)
        guess = np.where(chance >= threshold, positive, "no" if positive == "yes" else "yes")
        assert cells == [f"{n:,}" for n in metrics.confusion_matrix(truth, guess).ravel()]


def test_the_slider_opens_on_the_models_threshold_and_obeys_the_keyboard(opened):
    held = records.scored(threshold=0.31)
    page = opened(records.record(selection=replace(records.selection(), score=held)))
    form = page.locator("#validation form")
    start = ["0.31", *(number(held.metrics[name].value) for name in ("precision", "recall"))]
    assert form.locator("output").all_inner_texts() == start
    form.locator("input").press("Home")
    assert form.locator("output").all_inner_texts()[2] == "1.000"
    assert form.locator(".cursor circle").first.get_attribute("cx") == "100%"
    form.get_by_role("button").click()
    assert form.locator("output").all_inner_texts() == start


@pytest.mark.parametrize("lang", ["en", "zh-Hant"])
def test_users_markup_stays_text(opened, lang):
    study = records.record((MARKUP, "<img src=x>"), name=MARKUP)
    truth, chance = records.predictions((MARKUP, "b", "c"))
    rivals = compare(truth, probability={MARKUP: chance, "b": chance**0 / 3}, by=truth)
    for subject in (study, study.audit, study.test.score, rivals):
        page = opened(subject, lang)
        assert MARKUP in page.locator("main").inner_text()
        assert page.locator("script").count() == 1
        assert page.locator("b:not(:empty), img").count() == 0


@pytest.mark.parametrize("classes", [(), ("n" * 300, "是" * 300), tuple(map(str, range(30)))])
def test_nothing_sticks_out_of_a_phones_screen(opened, classes):
    page = opened(records.record(classes, name="long_" * 40))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("classes", [(), ("a", "b", "c")])
def test_a_phone_shows_the_pictures_in_tables_whole(opened, classes):
    page = opened(records.record(classes))
    page.set_viewport_size({"width": 375, "height": 700})
    cut = "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
    assert page.locator(".scroll:has(.range)").evaluate_all(cut) == []


def test_the_answer_fits_the_first_screen(opened):
    page = opened(records.record())
    box = page.locator("#answer").bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]


def test_help_opens_in_place_and_every_button_has_its_entry(opened):
    page = opened(records.record())
    assert not page.locator("#term-validation").is_visible()
    page.locator("#parts").get_by_role("button", name="Validation part").click()
    assert "mock exams" in page.locator("#term-validation").inner_text()
    assert page.locator("#term-validation").is_visible()
    lost = "all => all.filter(button => !button.popoverTargetElement).length"
    assert page.locator("[popovertarget]").evaluate_all(lost) == 0


def test_the_page_is_dark_on_a_dark_screen_and_light_on_paper(opened):
    page = opened(records.record())
    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(20, 23, 28)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.locator("#term-validation").is_visible()


def test_image_pairs_sit_side_by_side_without_their_paths(opened, tmp_path):
    (tmp_path / "sealed-class").mkdir()
    images = {row: str(tmp_path / "sealed-class" / f"{row}.png") for row in (3, 7)}
    for path in images.values():
        Image.new("RGBA", (900, 600), "teal").save(path)
    page = opened(records.record(images=images))
    left, right = (picture.bounding_box() for picture in page.locator("img").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]
    assert page.locator("img").first.evaluate("image => image.naturalWidth") == 160
    assert "sealed-class" not in page.content()
