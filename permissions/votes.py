"""Counting votes, by who the voters are now and not who they were when they clicked."""

from collections.abc import Collection
from dataclasses import dataclass

from agent_reach.permissions.decision import Ask
from agent_reach.permissions.roles import Principal
from agent_reach.permissions.rules import Approval


@dataclass(frozen=True, slots=True)
class Shortfall:
    approval: Approval
    missing: int


@dataclass(frozen=True, slots=True)
class Tally:
    confirmed: bool
    shortfalls: tuple[Shortfall, ...]
    counted: frozenset[str]
    """Those whose votes count for anything."""

    @property
    def carried(self) -> bool:
        return self.confirmed and not self.shortfalls


def count_votes(ask: Ask, requester: str, voters: Collection[Principal]) -> Tally:
    shortfalls = []
    anywhere = {voter.identity.id for voter in voters} & {requester}
    for requirement in ask.requirements:
        approval = requirement.approval
        counted = {voter.identity.id for voter in voters if may_approve(voter, approval, requester)}
        anywhere |= counted
        if len(counted) < approval.count:
            shortfalls.append(Shortfall(approval, approval.count - len(counted)))
    return Tally(any(voter.identity.id == requester for voter in voters), tuple(shortfalls), frozenset(anywhere))


def may_approve(person: Principal, approval: Approval, requester: str) -> bool:
    return approval.by in person.roles and (approval.self_approval or person.identity.id != requester)
