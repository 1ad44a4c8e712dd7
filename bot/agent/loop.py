"""The turn: calls, then the model, until there is an answer or someone must be asked."""

import asyncio
import logging
from typing import Literal

from pydantic_core import from_json

from agent_reach.bot.agent import history, reports
from agent_reach.bot.agent.desk import Desk
from agent_reach.bot.agent.moving import drop_outgrown_history
from agent_reach.bot.agent.offer import choose_tools, offered_tools
from agent_reach.bot.agent.proposals import propose
from agent_reach.bot.agent.reading import distrust
from agent_reach.bot.agent.steps import advance, stopped
from agent_reach.bot.chat.views import Answer, Buttons, Draft
from agent_reach.bot.language import _
from agent_reach.bot.models.model import ContextOverflow, Model, ModelUnavailable, Prompt, Reply
from agent_reach.bot.records import new_id
from agent_reach.bot.records.memory import Exchange, Step, Words
from agent_reach.bot.records.post import Content
from agent_reach.tools.tool import Tool

log = logging.getLogger(__name__)

DRAFT_INTERVAL = 0.6
"""Seconds between drafts of an answer, and between looks at the stop flag."""

Ending = Literal["answered", "waiting", "done", "stopped", "call_limit", "model_down"]


async def run_turn(desk: Desk) -> Ending:
    turn = desk.turn
    await drop_outgrown_history(desk)
    while True:
        finished = await advance(desk)
        if stopped(desk):
            return _end_early(desk, "stopped", _("Stopped"))
        if not finished:
            return "waiting"
        if turn.then == "show_result":
            await _show_result(desk)
        if turn.then != "ask_model":
            return "done"
        if turn.proposed > (limit := desk.bot.config.limits.calls_per_turn):
            return _end_early(desk, "call_limit", _("I stopped at the limit of {limit} tool calls", limit=limit))

        try:
            reply, tools = await _ask_model(desk)
        except ModelUnavailable as error:
            log.error("The model gave no reply: %s", error)
            return _end_early(desk, "model_down", _("I can't reach the model. Try again soon, or use `run`"))
        if reply is None:
            continue
        step = _step_of(desk, reply)
        if not step.exchanges:
            _answer(desk, step, could_write=any(tool.writes for tool in tools), cut_off=reply.cut_off)
            return "answered"
        await propose(desk, step, cut_off=reply.cut_off)
        if step.text.strip() and any(call.writes for call in desk.calls_of(turn.step)):
            _post(desk, Answer(markdown=step.text))  # What it said on the way belongs above the cards.


async def _ask_model(desk: Desk) -> tuple[Reply | None, list[Tool]]:
    """The model's next reply, or None if the requester said `stop` meanwhile, and the tools that it was shown."""
    turn, config, agent_name = desk.turn, desk.bot.config, desk.session.agent
    model = desk.bot.agent_models.get(agent_name) or desk.bot.agent_models.get(None)
    if model is None:
        raise ModelUnavailable("the configuration has no `model`")
    agent = config.agents.get(agent_name or "")
    usable = await desk.usable(turn.request, agent_name)
    if not turn.step or not desk.memory.offered:
        await choose_tools(desk, usable)
    tools = offered_tools(desk, usable)
    force = usable.tools.get(agent.first_tool or "") if agent and turn.opened_by != agent_name else None
    tools += [force] if force and force not in tools else []
    turn.opened_by = agent_name
    _retell_forgotten_calls(desk)

    requester = (await desk.requester(turn.request)).identity
    instructions = list(filter(None, [config.instructions, agent.instructions if agent else ""]))
    budget = config.limits.history_tokens
    for attempt in range(3):
        history.fit(desk.memory, budget, overflowed=attempt > 0)
        try:
            return await _stream(
                desk, model, history.prompt_for(desk.memory, requester, instructions), tools, force
            ), tools
        except ContextOverflow:
            budget = history.size_of(desk.memory) // 2
    raise ModelUnavailable("the prompt overflows its context window even with the history folded")


async def _stream(desk: Desk, model: Model, prompt: Prompt, tools: list[Tool], force: Tool | None) -> Reply | None:
    turn, written, drafted = desk.turn, "", ""

    def on_text(text: str) -> None:
        nonlocal written
        written = text

    reply = asyncio.create_task(model.complete(prompt, tools, force=force, on_text=on_text))
    try:
        while not (await asyncio.wait([reply], timeout=DRAFT_INTERVAL))[0]:
            if written != drafted and written.strip():
                drafted, turn.drafted = written, True
                draft = Draft(markdown=desk.bot.redactor.text(written), reader=turn.request.user)
                desk.post(turn.answer_key, draft, turn.request, desk.memory.holdings)
                await desk.journal.commit()
            if stopped(desk):
                return None
        turn.usage += reply.result().usage
        return reply.result()
    finally:
        reply.cancel()


def _retell_forgotten_calls(desk: Desk) -> None:
    """If the thread moved on while a card waited, the model needs to be told why it is being asked now."""
    calls, entries = desk.calls_of(desk.turn.step), desk.memory.entries
    ids = {call.id for call in calls}
    last = entries[-1] if entries else None
    if not calls or (isinstance(last, Step) and any(exchange.call in ids for exchange in last.exchanges)):
        return
    lines = [f"{call.tool}{call.arguments} → {call.excerpt}" for call in calls]
    note = "\n".join(["[Calls that were waiting have now ended. Tell the requester, and go on if need be.]", *lines])
    if not (isinstance(last, Words) and last.text == note):
        entries.append(Words(note, "note"))
        desk.memory.holdings = desk.memory.holdings.union(*(call.holdings for call in calls))
        if any(call.provenance.tainted for call in calls):
            distrust(desk, note)


def _step_of(desk: Desk, reply: Reply) -> Step:
    exchanges = [Exchange(new_id("x"), call.name, call.arguments, dict(call.extra)) for call in reply.calls]
    return Step(desk.bot.redactor.text(reply.text), exchanges, dict(reply.extra), reply.model)


def _answer(desk: Desk, step: Step, *, could_write: bool, cut_off: bool) -> None:
    step.text = step.text if step.text.strip() else _("The model gave no answer.")
    desk.memory.entries.append(step)
    text = f"{step.text}\n\n{_('(Cut short: the model ran out of room.)')}" if cut_off else step.text
    _post(desk, Answer(markdown=text, parts=tuple(reports.footer(desk, could_write=could_write))))


async def _show_result(desk: Desk) -> None:
    for call in desk.calls_of(desk.turn.step):
        data = from_json(call.excerpt).get("data")
        if call.has_card and (call.state != "succeeded" or data is None):
            continue
        stored = await desk.file(call.stored) if call.stored else None
        card = reports.result_card(call, from_json(stored.content) if stored else data)
        if call.request.moved_from:
            share = Buttons(buttons=(reports.share_button(desk.turn.answer_key),))
            card = card.model_copy(update={"parts": (*card.parts, share)})
        desk.memory.holdings |= call.holdings
        _post(desk, card)


def _end_early(desk: Desk, ending: Ending, title: str) -> Ending:
    _post(desk, reports.summary_card(desk, title))
    desk.memory.entries.append(Step(f"{title}."))
    return ending


def _post(desk: Desk, content: Content) -> None:
    """Takes the place of the draft, if there is one."""
    turn = desk.turn
    holdings = desk.memory.holdings.union(*(call.holdings for call in reports.calls_for(desk, turn.request)))
    desk.post(turn.answer_key, content, turn.request, holdings)
    turn.answer_key, turn.drafted = new_id("answer"), False
