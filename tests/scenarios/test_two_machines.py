"""Corrections, handoffs and projects, in any order, on two machines. scripts/stress.py has a longer form."""

from collections import Counter, defaultdict

import pytest
from support.two_machines import ACTIONS, play

from gitmem.currency.verdicts import Judge
from gitmem.search.view import View


def test_the_four_rules_hold_after_every_step(tmp_path):
    done = Counter()
    for seed in (1, 3):
        (folder := tmp_path / str(seed)).mkdir()
        done += play(folder, seed, 90)
    assert done.keys() == {*ACTIONS, "undo"}


def ignoring_privacy(view, kinds, target):
    linked = f"p.id IN (SELECT source FROM links WHERE links.kind IN ({kinds}) AND target = ?)"
    return list(view._passages(linked, [target], "p.time"))


def never_forgetting(said_by=View.said_by):
    """As if links were copied, and so outlived their undoing."""
    seen = defaultdict(dict)

    def remembered(view, kinds, target):
        own = seen[id(view.sql), view.rights.client, kinds, target]
        own.update((each.entry_id, each) for each in said_by(view, kinds, target))
        return list(own.values())

    return remembered


def by_one_machine_only(said_by=View.said_by):
    """As if records were kept where they were made."""
    machines = []

    def said(view, kinds, target):
        machines.append(view.sql)
        return [each for each in said_by(view, kinds, target) if view.sql is machines[0] or not each.is_record]

    return said


@pytest.mark.parametrize(
    ("owner", "name", "broken", "fault"),
    [
        (View, "said_by", lambda: ignoring_privacy, "a private write changed"),
        (Judge, "_holds_here", lambda: lambda *_: True, "a project's write changed"),
        (Judge, "_may_overrule", lambda: lambda *_: True, "taken out of search"),
        (View, "said_by", never_forgetting, "an undo did not"),
        (View, "said_by", by_one_machine_only, "the machines differ"),
    ],
)
def test_it_fails_when_a_rule_is_taken_out(tmp_path, monkeypatch, owner, name, broken, fault):
    monkeypatch.setattr(owner, name, broken())
    with pytest.raises(AssertionError, match=fault):
        play(tmp_path, 3, 200, readers=10, without=["export_and_import"])
