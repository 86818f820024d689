"""Random sequences of commands, against a model of what has been seen that is kept apart."""

import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from heldout import HeldoutError, Study
from tests.study.tables import QUICK, answers, daily, ids_by_part

JOBS = ("train", "validation", "test")
ANY_BATCH = "scale-mismatch"
MODES = {
    "plain": {},
    "groups": {"group": "shop"},
    "time": {"time": "day", "horizon": "2d"},
    "groups and time": {"group": "shop", "time": "day"},
}


class Life(RuleBasedStateMachine):
    def __init__(self, mode):
        super().__init__()
        self.roles = MODES[mode]
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.rows = pl.DataFrame()
        self.used, self.spent = set(), set()

    def teardown(self):
        self.scratch.cleanup()

    def batch(self, rows, copies=0):
        start = len(self.rows)
        new = daily(rows, start, start).with_columns(shop=(pl.int_range(pl.len()) + start) // 4)
        new = new.with_columns(double=pl.col("price") * 2)
        if copies:
            new = pl.concat([new, self.rows.sample(copies, seed=start).with_columns(
                id=pl.format("copy{}-{}", start, pl.int_range(pl.len()))
            )])  # fmt: skip
        self.rows = pl.concat([self.rows, new], how="diagonal")
        return new

    def attempt(self, command, *arguments, **options):
        """A refusal is fine, as long as it changes no row."""
        before = self.parts
        try:
            result = command(*arguments, **options)
        except HeldoutError:
            assert ids_by_part(self.study) == before
            return None
        self.parts = ids_by_part(self.study)
        return result

    def unmoved(self, before):
        for part, ids in before.items():
            assert ids <= self.parts[part] | self.parts["purged"]

    @initialize()
    def split(self):
        table = self.batch(160).drop("double")
        options = {"target": "churn", "id": "id", "folds": 0, **self.roles}
        self.study = Study.create(self.folder / "s", table, **options)
        self.parts = ids_by_part(self.study)

    @rule(to=st.sampled_from(("auto", *JOBS)), copies=st.sampled_from([0, 0, 3]))
    def add(self, to, copies):
        before = self.parts
        self.attempt(self.study.add, self.batch(24, copies), to, accept=ANY_BATCH)
        self.unmoved(before)

    @rule()
    def predict(self):
        before = self.parts
        self.attempt(self.study.predict, self.batch(8).drop("churn"), accept=ANY_BATCH)
        self.unmoved(before)

    @rule()
    def labels(self):
        if pending := self.parts["pending"]:
            late = self.rows.filter(pl.col("id").is_in(list(pending)))
            assert self.attempt(self.study.labels, late).labelled == len(pending)
            self.spent |= pending

    @rule()
    def select(self):
        if self.attempt(self.study.select, **QUICK):
            self.used |= self.parts["train"] | self.parts["validation"]

    @rule(reveal=st.booleans())
    def export(self, reveal):
        if self.attempt(self.study.export, self.folder / "parts", reveal=reveal):
            self.used |= self.parts["train"] | self.parts["validation"]
            self.spent |= set(self.study.test_features().index) if reveal else set()

    @rule()
    def validate(self):
        ids = pl.Series("id", sorted(self.parts["validation"]), pl.String)
        if self.attempt(self.study.validate, answers(ids)):
            self.used |= set(ids)

    @rule(own=st.booleans(), again=st.booleans(), seed=st.integers(0, 3))
    def test(self, own, again, seed):
        ids = self.study.test_features().index
        model = None if own or not len(ids) else answers(ids, seed)
        found = ("shared-groups", "time-order", "duplicate-rows", "near-duplicates", "target-leak")
        tested = self.attempt(self.study.test, model, again=again, accept=found)
        if tested and not tested.notes:
            standing, ids = tested.test.standing, self.tied(set(ids))
            assert standing == "reused" or not ids & self.spent
            assert standing != "fresh" or not ids & self.used
            assert standing != "reused" or again
            self.spent |= set(self.study.test_features().index) & ids

    @rule(part=st.sampled_from((*JOBS, "forward")), to=st.sampled_from(JOBS), force=st.booleans())
    def move(self, part, to, force):
        self.attempt(self.study.move, part, to, force=force)

    @rule(on=st.sampled_from(["train+validation", "all"]), force=st.booleans())
    def refit(self, on, force):
        if self.attempt(self.study.refit, on, force=force):
            self.used |= self.parts["train"]

    @rule(seed=st.integers(0, 3))
    def resplit(self, seed):
        self.attempt(self.study.resplit, seed=seed)

    @rule()
    def columns(self):
        before = self.parts
        known = self.rows.filter(pl.col("id").is_in(list(set().union(*before.values()))))
        self.attempt(self.study.columns, known.select("id", "double"), "plan")
        assert self.parts == before

    def tied(self, ids):
        """These rows, with their copies and their groups."""
        own = self.rows.filter(pl.col("id").is_in(list(ids)))
        key = "shop" if "group" in self.roles else ["usage", "price"]
        return set(self.rows.join(own, on=key, how="semi")["id"])

    @invariant()
    def the_parts_are_apart(self):
        jobs = [self.parts[job] for job in JOBS]
        for one, other in ((0, 1), (0, 2), (1, 2)):
            assert not self.tied(jobs[one]) & jobs[other]
            if "time" in self.roles and jobs[one] and jobs[other]:
                days = [
                    self.rows.filter(pl.col("id").is_in(list(jobs[n])))["day"] for n in (one, other)
                ]
                assert (days[1].min() - days[0].max()).days > 2 * ("horizon" in self.roles)

    @invariant()
    def the_study_is_sound_and_can_be_shown(self):
        assert self.study.verify().faults == ()
        assert self.study.status().parts == {part: len(ids) for part, ids in self.parts.items()}
        assert str(self.study)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("mode", MODES)
def test_no_sequence_of_commands_breaks_an_invariant(mode):
    run_state_machine_as_test(
        lambda: Life(mode),
        settings=settings(
            max_examples=6,
            stateful_step_count=25,
            phases=[Phase.generate],
        ),
    )
