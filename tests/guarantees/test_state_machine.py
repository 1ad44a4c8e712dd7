"""No sequence of events breaks a guarantee, whatever the model does.

REACH_FUZZ_RUNS=104 makes a long run, and REACH_FUZZ_SEED another one. With `-s`, it prints the states that it reached.
"""

import asyncio
import os
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
import time_machine
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from agent_reach.bot.testing.office import open_office
from tests.guarantees import company
from tests.guarantees.hostile_office import HostileOffice

RUNS = int(os.environ.get("REACH_FUZZ_RUNS", "4"))
SEED = int(os.environ.get("REACH_FUZZ_SEED", "1"))
BATCH = 8
"""Given more examples at a time, Hypothesis spends most of them on slight variations of one."""
DEEP_STATES = {
    *("quorum carried", "edit after votes", "click on an edited card", "undo", "move to DM", "share", "Expired"),
    *("confirmed because of taint", "request taken back", "crash in a write", "unknown write proposed again"),
    *("change during a turn", "Rejected", "Refused", "Withdrawn"),
}

MOVES = ["pay 750", "get_forecast", "pay 150", "read_page", "add_note", "search_web", "set_forecast", "get_salary"]
MOVES += ["ship", "page", "again", "break_down", "pay 5000", "pay 750"]

plans = st.lists(st.lists(st.sampled_from(MOVES), min_size=1, max_size=3), min_size=1, max_size=3)
people = st.integers(0, 5)
askers = st.sampled_from([1, 0, 1, 0, 2, 3, 4, 5])
places = st.sampled_from(["C0SHOP", "C0MANAGERS", 0, "dm", 0, 1, "C0MANAGERS", "C0VENDORS"])
recent = st.sampled_from([0, 0, 0, 1, 1, 2, 3, 5, 8])
approvals = st.sampled_from([1, 3, 2, 0])
changes = st.tuples(
    st.sampled_from(["C0MANAGERS", "rank", "C0SHOP", "rank, untold", "group", "alert", "bounce"]),
    st.sampled_from([5, 1, 4, 0, 2, 3]),
)


class Company(RuleBasedStateMachine):
    """Most rules end with a few rightful approvals: chance alone would seldom carry a quorum."""

    def __init__(self, reached):
        super().__init__()
        self.reached = reached
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.run = self.runner.run
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        clock = self.stack.enter_context(time_machine.travel(time.time()))
        (folder / "reach.yml").write_text(company.CONFIG, encoding="utf-8")
        opening = open_office(folder / "reach.yml", f"sqlite:///{folder}/reach.db")
        self.office = HostileOffice(self.run(self.stack.enter_async_context(opening)), clock)

    def teardown(self):
        self.reached += self.office.oracle.reached
        with self.runner:
            self.run(self.stack.aclose())

    def approve(self, times, steps=()):
        for _ in range(times):
            self.run(self.office.approve(0, steps))

    @initialize(who=askers)
    def a_large_payment_is_half_approved(self, who):
        self.ask(who, "C0SHOP", [["pay 750"]], None, 2)

    @rule(who=askers, where=places, plan=plans, meanwhile=st.none() | changes, approved=approvals)
    def ask(self, who, where, plan, meanwhile, approved):
        self.run(self.office.ask(who, where, plan, meanwhile))
        self.approve(approved)

    @rule(who=askers, where=places, plan=plans, approved=approvals)
    def ask_for_something_confidential(self, who, where, plan, approved):
        self.ask(who, where, [["get_forecast"], *plan], None, approved)
        self.run(self.office.share(0))

    @rule(who=askers, where=places, plan=plans, approved=approvals)
    def ask_and_crash_in_the_first_write(self, who, where, plan, approved):
        company.state.hang = True
        self.ask(who, where, plan, None, approved)
        company.state.hang = False

    @rule(times=approvals, plan=plans)
    def go_on_approving(self, times, plan):
        self.approve(times, plan[:1])

    @rule(clicks=st.lists(st.tuples(people, recent, st.integers(0, 1)), min_size=1, max_size=4), stale=st.booleans())
    def click_anything(self, clicks, stale):
        for click in clicks:
            self.run(self.office.click(*click, stale=stale))

    @rule(before=approvals, amount=st.sampled_from([760, 160, 750, 5000]), by=st.none() | people, after=approvals)
    def edit_a_payment(self, before, amount, by, after):
        self.ask(0, "C0SHOP", [["pay 750"]], None, min(before, 2))
        old = [each for each in self.office.live if "Approve" in each.post.buttons][-4:]
        self.run(self.office.edit(0, amount, by))
        self.run(self.office.approve_as_shown(old))
        self.approve(after)

    @rule(card=recent, twice=st.booleans(), approved=approvals)
    def undo(self, card, twice, approved):
        for _ in range(1 + twice):
            self.run(self.office.press_own("Undo", card))
        self.approve(approved)

    @rule(label=st.sampled_from(["Reject", "It didn't happen", "It happened"]), card=recent)
    def close(self, label, card):
        self.run(self.office.press_own(label, card))

    @rule(request=recent, plan=st.just([]) | plans, approved=approvals)
    def reword_or_delete(self, request, plan, approved):
        old = self.office.live[-4:]
        self.run(self.office.take_back(request, plan))
        self.run(self.office.approve_as_shown(old))
        self.approve(approved)

    @rule(who=askers, where=places, before=st.integers(0, 2), plan=st.just([]) | plans)
    def think_better_of_a_payment(self, who, where, before, plan):
        self.ask(who, where, [["pay 750"]], None, before)
        self.reword_or_delete(0, plan, 3)

    @rule(request=recent, word=st.sampled_from(["new", "stop"]), approved=approvals, plan=plans)
    def command(self, request, word, approved, plan):
        self.run(self.office.command(request, word))
        self.approve(approved, plan[:1])

    @rule(change=changes, approved=approvals)
    def change(self, change, approved):
        self.run(self.office.change(*change))
        self.approve(approved)

    @rule(seconds=st.sampled_from([25 * 3600, 61, 2 * 3600, 5 * 3600]))
    def time_passes(self, seconds):
        old = self.office.live[-4:]
        self.run(self.office.wait(seconds))
        self.run(self.office.approve_as_shown(old))

    @rule()
    def restart(self):
        self.run(self.office.restart())


def test_the_rules_reach_every_deep_state():
    """A few random runs may miss any of them, so this takes one fixed way through them all."""
    reached = Counter()
    machine = Company(reached)
    try:
        machine.edit_a_payment(2, 760, None, 3)
        machine.undo(0, True, 3)
        machine.ask_for_something_confidential(1, "C0SHOP", [["read_page", "get_salary"], ["search_web"]], 1)
        machine.ask(1, "C0MANAGERS", [["get_forecast"]], ("C0MANAGERS", 5), 0)
        machine.ask(1, 0, [["page"], ["pay 5000"], ["ship"]], None, 0)
        machine.ask_and_crash_in_the_first_write(0, "dm", [["pay 150", "add_note"]], 1)
        machine.think_better_of_a_payment(0, "C0SHOP", 2, [["pay 150"], ["pay 750"]])
        machine.edit_a_payment(0, 5000, None, 0)
        machine.ask(0, "C0SHOP", [["pay 150", "pay 750"]], None, 0)
        machine.close("Reject", 0)
        machine.time_passes(25 * 3600)
    finally:
        machine.teardown()
    assert DEEP_STATES - set(reached) == set()


@pytest.mark.timeout(RUNS * 40)
def test_no_guarantee_breaks():
    reached = Counter()
    quietly = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    for first in range(0, RUNS, BATCH):
        run_state_machine_as_test(
            seed(f"{SEED}:{first}")(lambda: Company(reached)),
            settings=settings(
                max_examples=min(BATCH, RUNS), stateful_step_count=20, phases=[Phase.generate], **quietly
            ),
        )
    print(dict(reached.most_common()))
    assert RUNS < 50 or DEEP_STATES - set(reached) == set()
