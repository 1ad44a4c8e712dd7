"""Deciding a call, afresh each time: when it is proposed, when someone votes, and just before it runs."""

import asyncio
import time

from agent_reach.bot.agent.approvers import find_approvers, invite
from agent_reach.bot.agent.desk import Desk
from agent_reach.bot.agent.ledger import audit_call, move, refuse
from agent_reach.bot.agent.reading import distrust
from agent_reach.bot.language import _
from agent_reach.bot.records.call import Call, Consent, Vote
from agent_reach.bot.records.inputs import Alarm
from agent_reach.permissions.decision import Ask, Decision, Deny, Proposal, Run, decide, rules_behind
from agent_reach.permissions.votes import Tally, count_votes
from agent_reach.tools.results import ToolError
from agent_reach.tools.tool import Tool


async def review(desk: Desk, call: Call) -> None:
    """Move a call that hasn't started to `approved` or `waiting`, or end it."""
    tool = await tool_for(desk, call)
    if tool is None:
        refuse(desk, call, "denied", "no_such_tool", out_of_reach())
        return
    try:
        match decision := await _decide(desk, call, tool):
            case Deny():
                _audit(desk, call, decision)
                refuse(desk, call, "denied", f"denied_{decision.cause}", refusal(decision))
            case Ask() if call.request.role:
                _audit(desk, call, decision)
                refuse(desk, call, "denied", "needs_a_person", _("It needs a confirmation, and no person asked."))
            case Run() if call.consent is None:
                if call.state == "proposed" or call.edited:
                    _audit(desk, call, decision)
                if call.writes and call.preview is None:
                    await _preview(desk, call, tool)
                move(desk, call, "approved")
            case Run():  # Someone has been asked, so it is their answer that counts.
                await _seek_consent(desk, call, tool, Ask("write") if call.writes else Ask("tainted_read"))
            case Ask():
                await _seek_consent(desk, call, tool, decision)
    except ToolError as error:
        if not tool.trusted:
            distrust(desk, str(error))
        refuse(desk, call, "failed", "tool_error", str(error))


async def still_allowed(desk: Desk, call: Call) -> bool:
    """Whether a call that has started once would be let through again."""
    tool = await tool_for(desk, call)
    try:
        decision = tool and await _decide(desk, call, tool)
    except ToolError:
        return False
    if isinstance(decision, Ask) and call.consent and _same_terms(call.consent.ask, decision):
        return (await tally(desk, call, call.consent)).carried
    return isinstance(decision, Run)


async def tool_for(desk: Desk, call: Call) -> Tool | None:
    """The call's tool, if its requester holds the scope right now."""
    return (await desk.usable(call.request, call.agent)).tools.get(call.tool)


def out_of_reach() -> str:
    return _("The requester may no longer use this tool, or it is gone.")


async def tally(desk: Desk, call: Call, consent: Consent) -> Tally:
    voters = await asyncio.gather(*(desk.person(vote.user) for vote in consent.votes))
    return count_votes(consent.ask, call.request.user, [voter for voter in voters if voter])


def refusal(decision: Deny) -> str:
    match decision.cause:
        case "scope":
            return _("The requester lacks the scope {scope}.", scope=decision.message)
        case "rule":
            return decision.message
        case "broken_rule":
            return _("The rule at {where} couldn't be evaluated: {why}", where=decision.where, why=decision.message)


async def _decide(desk: Desk, call: Call, tool: Tool) -> Decision:
    rules = desk.bot.policy.rules
    facts = (
        await desk.bot.executor.facts(tool, call.arguments, await desk.caller(call)) if rules.need_facts(tool) else {}
    )
    proposal = Proposal(tool, call.arguments, facts, call.provenance, scheduled=call.request.schedule is not None)
    return decide(proposal, await desk.requester(call.request), rules)


async def _seek_consent(desk: Desk, call: Call, tool: Tool, ask: Ask) -> None:
    if call.consent is None or not _same_terms(call.consent.ask, ask):
        call.consent = await _ask_afresh(desk, call, tool, ask)
    count = await tally(desk, call, call.consent)
    call.consent.shortfalls = count.shortfalls
    call.consent.lapsed = frozenset(vote.user for vote in call.consent.votes) - count.counted
    if count.confirmed and not count.carried and not call.consent.invited:
        await invite(desk, call, call.consent)
    move(desk, call, "approved" if count.carried else "waiting")


def _same_terms(asked: Ask, now: Ask) -> bool:
    return asked.requirements == now.requirements


async def _ask_afresh(desk: Desk, call: Call, tool: Tool, ask: Ask) -> Consent:
    renewed = call.consent is not None
    call.revision += renewed
    _audit(desk, call, ask)
    await _preview(desk, call, tool)
    default = desk.bot.config.limits.approval_expires.total_seconds()
    lifetime = min((each.approval.expires or default for each in ask.requirements), default=default)
    consent = Consent(ask, time.time() + lifetime, renewed=renewed)
    consent.approvers = [Vote(person.id, person.name) for person in await find_approvers(desk, call, ask)]
    if call.undoes and not ask.requirements and not renewed:  # Pressing Undo was the confirmation.
        consent.votes.append(Vote(call.request.user, call.request.name))
    desk.journal.set_timer(f"expire:{call.id}", consent.expires_at, Alarm(call.id, "expire"))
    return consent


async def _preview(desk: Desk, call: Call, tool: Tool) -> None:
    if tool.preview and not call.undoes:
        call.preview = await desk.bot.executor.preview(tool, call.arguments, await desk.caller(call))


def _audit(desk: Desk, call: Call, decision: Decision) -> None:
    outcome, tainted = type(decision).__name__.lower(), call.provenance.tainted
    audit_call(desk, call, "decision", outcome, cause=decision.cause, rules=rules_behind(decision), tainted=tainted)
