"""What a report says, in each state of a study."""

import re

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from heldout.auditing.results import Audit, Example
from heldout.phrases import number, say
from heldout.report.contents import document_of
from heldout.scoring.api import compare, score
from heldout.scoring.results import Calibration, Curves
from tests.report import records

STUDY = records.record()


def answer_of(**changes):
    return document_of(replace(STUDY, **changes)).answer


def said(answer):
    return " ".join(map(str, [*answer.summary, *(reason.text for reason in answer.belief.reasons)]))


def section(page, name):
    return re.search(f'<section id="{name}">.*?</section>', page, re.S)[0]


def test_a_fresh_test_is_the_answer():
    answer, held = answer_of(), STUDY.test.score
    assert (answer.label, answer.belief.tone) == ("Test score, fresh", "good")
    assert answer.figure.value == number(held.metrics[held.headline].value)
    assert held.metrics[held.headline].interval() in answer.figure.interval
    assert number(held.baseline[held.headline].value) in answer.figure.baseline


def test_before_the_test_the_answer_is_the_corrected_estimate_marked_as_such():
    answer = answer_of(test=None)
    assert answer.label == "Validation estimate, not a test score"
    assert answer.figure.value == number(STUDY.selection.corrected)
    assert answer.belief.tone == "caution" and "still sealed" in said(answer)


def test_revealed_test_rows_are_not_called_sealed():
    answer = answer_of(test=None, spent=say("They were revealed."))
    assert "revealed" in said(answer) and "sealed" not in said(answer)


def test_a_reused_sitting_is_never_called_a_test_score(written):
    reused = replace(STUDY, test=records.sitting(standing="reused"))
    answer, page = document_of(reused).answer, written(reused)
    assert answer.label == "Validation figure: reused test rows" and answer.belief.tone == "bad"
    assert "Test (final exam)" not in section(page, "test")
    assert "validation figures" in section(page, "methods")


def test_a_redrawn_test_and_an_earlier_fit_say_so():
    answer = answer_of(test=records.sitting(standing="redrawn", earlier_fit=True))
    assert answer.label == "Test score, redrawn (earlier fit)" and answer.belief.tone == "caution"
    assert "that fit has had no test" in said(answer)


@pytest.mark.parametrize("audit", [None, Audit((records.finding(),))])
def test_an_accepted_finding_stands_beside_the_score_with_its_cost(audit):
    answer = answer_of(audit=audit, test=records.sitting(accepted=(records.finding(),)))
    assert answer.belief.tone == "caution"
    assert "Accepted: The column boat" in said(answer) and "0.860" in said(answer)


def test_a_blocking_finding_or_a_caveat_is_on_the_first_screen():
    assert answer_of(audit=Audit((records.finding(),)), test=None).belief.tone == "bad"
    answer = answer_of(test=records.sitting(caveats=(say("It may be 0.76."),)))
    assert answer.belief.tone == "caution" and "0.76" in said(answer)


def test_a_test_is_never_credited_to_a_later_search(written):
    then = replace(STUDY.test, parts={"train": 700, "validation": 300, "test": 400})
    later = replace(STUDY, test=then, winner_tested=False)
    answer, methods = document_of(later).answer, section(written(later), "methods")
    assert answer.belief.tone == "caution" and "not hold for the winner" in said(answer)
    assert "at the test were: 700 train," in methods and "The winner was" not in methods


def with_events(*events):
    line = STUDY.log[0]
    return replace(STUDY, log=(line, *(replace(line, event=one, parts=None) for one in events)))


def test_the_methods_tell_the_split_apart_from_what_came_after(written):
    refitted = with_events("select", "refit", "test")
    test = replace(STUDY.test, parts={"train": 1600, "validation": 0, "test": 400})
    methods = section(written(replace(refitted, test=test)), "methods")
    assert "into 1,200 training rows for fitting, 400 validation rows" in methods
    assert "at the test were: 1,600 train, 400 test." in methods
    assert "Before the test, the winner was refitted" in methods
    assert "later added" not in section(written(STUDY), "methods")


def test_the_methods_say_when_the_test_rows_were_given_apart(written):
    assert "separate source" in section(written(replace(STUDY, two_sources=True)), "methods")
    assert "separate source" not in written(STUDY)


def test_a_model_refitted_after_its_test_is_not_said_to_be_tested():
    assert "earlier fit" in document_of(with_events("select", "test", "refit")).answer.label
    assert "earlier fit" not in document_of(with_events("select", "refit", "test")).answer.label


def test_the_metric_of_the_search_is_set_beside_the_headline(written):
    assert "chosen by" not in said(answer_of()) + section(written(STUDY), "history")
    other = replace(
        STUDY,
        selection=replace(STUDY.selection, metric="log_loss"),
        history=(replace(STUDY.history[0], metric="log_loss"),),
    )
    told = said(document_of(other).answer)
    assert "chosen by log loss" in told
    assert f"{number(STUDY.test.metrics['log_loss'].value)} here" in told
    assert "metric that it was chosen by" in section(written(other), "history")


def test_the_baseline_of_a_probability_metric_is_not_said_to_guess_a_class():
    def summary(metric):
        return said(answer_of(test=None, selection=replace(STUDY.selection, metric=metric)))

    assert "same probabilities" in summary("log_loss") and "guesses “no”" in summary("accuracy")


def test_a_win_whose_interval_reaches_the_baseline_is_explained():
    held = STUDY.test.score
    wide = held.metrics | {held.headline: replace(held.metrics[held.headline], low=0.1)}
    assert "rise and fall together" in said(document_of(replace(held, metrics=wide)).answer)
    assert "rise and fall together" not in said(document_of(held).answer)


def test_a_comparison_says_first_which_model_is_better():
    truth, chance = records.predictions()
    rivals = compare(truth, probability={"flat": chance[:, 1] ** 0 / 3, "sharp": chance[:, 1]})
    assert document_of(rivals).answer.summary[0] == "It is worse than “sharp”."


def test_a_fall_in_the_latest_forward_period_is_on_the_first_screen():
    since = replace(records.forward(model=STUDY.test.model), below_test=False)
    assert answer_of(forward=(since,)).belief.tone == "good"
    fallen = replace(since, periods=(replace(since.periods[0], below_test=True),))
    assert "worse on new rows" in said(answer_of(forward=(fallen,)))


def test_only_cautions_that_touch_the_headline_are_reservations():
    def tone_with(note):
        test = replace(STUDY.test, score=replace(STUDY.test.score, notes=[note]))
        return answer_of(test=test).belief.tone

    assert tone_with(say("Too few rows to tell much.")) == "caution"
    assert tone_with(say("The log loss rests on a few rows.")) == "good"


def test_the_audits_forecast_of_the_interval_gives_way_to_the_interval():
    small = replace(records.finding(blocking=False), code="small-test", message=say("±0.1"))
    assert "±0.1" in said(answer_of(audit=Audit((small,), ("small-test",)), test=None))
    after = answer_of(audit=Audit((small,), ("small-test",)))
    assert after.belief.tone == "caution" and "±0.1" not in said(after)


def test_an_audit_that_ran_no_check_vouches_for_nothing():
    assert document_of(Audit()).answer.belief.tone == "caution"
    assert document_of(Audit(checks=("shift",))).answer.belief.tone == "good"


@pytest.mark.parametrize("suffix", [".html", ".md"])
def test_no_threshold_of_the_test_rows_is_in_the_file(written, suffix):
    held = STUDY.test.score
    tradeoff = held.curves.tradeoff
    moved = replace(tradeoff, thresholds=[one / 3 for one in tradeoff.thresholds])
    other = replace(held, curves=replace(held.curves, tradeoff=moved))
    assert written(replace(STUDY, test=replace(STUDY.test, score=other)), suffix) == written(
        STUDY, suffix
    )
    assert written(other, suffix) == written(held, suffix)


def test_only_validation_rows_get_a_slider(written):
    page = written(STUDY)
    assert "<form" in section(page, "validation") and "<form" not in section(page, "test")
    assert "<form" not in written(STUDY.test.score)


def test_the_methods_give_the_hash_the_seed_and_the_versions(written):
    methods = section(written(STUDY), "methods")
    for fact in ("0123456789abcdef" * 2, "seed 12345", "scikit-learn 1.9.1", "1,200 training"):
        assert fact in methods


def test_a_stand_alone_audit_shows_and_names_the_pictures_that_are_still_there(written, tmp_path):
    Image.new("L", (20, 30)).save(tmp_path / "cat.png")
    pair = (Example("train", 1, {}, str(tmp_path / "cat.png")), Example("test", 1, {}, "gone.png"))
    page = written(Audit((replace(records.finding(), examples=(pair,)),)))
    assert page.count("<img") == 1 and f"{tmp_path.name}/cat.png" in page


def test_a_picture_in_a_format_that_the_audit_does_not_read_is_not_opened(written, tmp_path):
    Image.new("L", (20, 30)).save(tmp_path / "cat.png", "PCX")
    examples = ((Example("train", 1, {}, str(tmp_path / "cat.png")),),)
    assert "<img" not in written(Audit((replace(records.finding(), examples=examples),)))


def test_a_study_reads_no_path_that_its_stored_audit_names(written, tmp_path):
    Image.new("L", (20, 30)).save(tmp_path / "private.png")
    examples = ((Example("train", 1, {}, str(tmp_path / "private.png")),),)
    audit = Audit((replace(records.finding(), examples=examples),))
    assert "<img" not in written(replace(STUDY, audit=audit))


def test_calibration_bins_of_few_rows_are_drawn_faintly():
    held = STUDY.test.score
    bins = Calibration([0.1, 0.5, 0.9], [0.1, 1.0, 0.9], [200, 1, 199])
    blocks = document_of(replace(held, curves=Curves(calibration=bins))).sections[0].blocks
    points = {series.kind: series.points for series in blocks[-1].plots[0].series}
    assert (points["dots"], points["cloud"]) == ([(10, 90), (90, 10)], [(50, 0)])


def test_a_bare_split_has_a_report(written):
    nothing = {"audit": None, "selection": None, "test": None, "target": None, "timeline": None}
    page = written(replace(STUDY, outside_scores={}, forward=(), **nothing))
    assert "No score yet" in page and "have not been audited" in page


@pytest.mark.parametrize(
    "odd",
    [
        lambda: score([1.5, 2.5, 3.5], [1.5, 2.5, 3.5], task="regression"),
        lambda: score(np.arange(9.5) * 1e-15, np.ones(10) * 1e15, task="regression"),
        lambda: score(["a", "b"], probability=[0.2, 0.2]),
        lambda: score(["a", "a", "a"], ["a", "b", "a"]),
        lambda: records.scored(weight=np.linspace(0, 2, 600), by=[None, "x"] * 300),
        lambda: records.scored(metrics=[lambda truth, guess: float(np.mean(truth == guess))]),
    ],
)
def test_odd_scores_show_no_missing_value_as_a_number(written, odd):
    page = written(replace(STUDY, selection=None, outside_scores={"odd": odd()}))
    assert re.findall(r"\b(?:nan|inf|None)\b", section(page, "outside")) == []


@pytest.mark.parametrize("lang", ["zh-Hans", "zh-Hant"])
def test_a_chinese_report_names_each_part_by_its_role(written, lang):
    page = written(STUDY, lang=lang)
    assert f'<html lang="{lang}">' in page and "Can it be believed" not in page
    assert re.search("[验驗][证證]集（模[拟擬]考）", page) and re.search(
        "[测測][试試]集（期末考）", page
    )


def test_a_chinese_report_translates_its_own_names_and_not_the_users(written):
    mine = replace(STUDY, test=replace(STUDY.test, model="model 2 (boosting)"))
    mine = replace(mine, selection=records.selection(), outside_scores={"linear": mine.test.score})
    page = written(mine, lang="zh-Hans")
    assert "模型 2（梯度提升树）" in section(page, "test") and "linear" in section(page, "outside")
    assert re.findall("boosting|target-leak|purged", section(page, "methods")) == []
