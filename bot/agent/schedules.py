"""Firing, pausing and ending schedules. Each belongs to the session in which it was made."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from agent_reach.bot.agent.approvals import InVain
from agent_reach.bot.agent.desk import Desk
from agent_reach.bot.agent.legible import legible
from agent_reach.bot.agent.people import Unresolved
from agent_reach.bot.agent.recurrence import run_times
from agent_reach.bot.chat.events import Click, Place
from agent_reach.bot.chat.views import Button, Buttons, Card, Part, People, Text, notice
from agent_reach.bot.language import _, speaking
from agent_reach.bot.records import new_id
from agent_reach.bot.records.call import Call
from agent_reach.bot.records.inputs import Arrival, Firing, GoodRun
from agent_reach.bot.records.memory import Memory, Words
from agent_reach.bot.records.post import Person, Post
from agent_reach.bot.records.schedule import Schedule
from agent_reach.bot.records.session import Request
from agent_reach.permissions.roles import Principal

MAX_FAILURES = 3
LATE_AFTER = 300
RETRY_AFTER = 60


def arm(desk: Desk, schedule: Schedule) -> None:
    """The timer is a row, so each run becomes one input however many replicas there are."""
    desk.journal.save_schedule(schedule)
    desk.journal.set_timer(f"fire:{schedule.id}", schedule.next_at, Firing(schedule.id, schedule.next_at))


async def fire(desk: Desk, firing: Firing) -> None:
    schedule = await desk.bot.store.find.schedule(firing.schedule)
    if schedule is None or schedule.paused or schedule.next_at != firing.due_at:
        return
    try:
        owner = await desk.bot.people.look_up(schedule.place.platform, schedule.owner)
    except Unresolved:
        desk.journal.set_timer(f"fire:{schedule.id}", time.time() + RETRY_AFTER, firing)
        return
    request = Request(schedule.owner, schedule.owner_name, schedule.locale, schedule=schedule.id)
    with speaking(schedule.locale):
        if owner is None:
            desk.journal.delete_schedule(schedule.id)
            desk.audit("schedule", request, "owner_left", schedule=schedule.id)
            desk.say(_("I've stopped a schedule of {name}, who has left.", name=schedule.owner_name), request)
        elif schedule.failures >= MAX_FAILURES:
            _pause_for_failing(desk, schedule, request)
        else:
            _run(desk, schedule, request)
            _advance(desk, schedule)


async def report_run(desk: Desk, id: str, calls: Sequence[Call]) -> None:
    """A run has a session of its own, so it tells the schedule's session that it went well, if it did."""
    fruitless = calls and all(call.state in ("failed", "denied") for call in calls)
    if not fruitless and (owning_session := await desk.bot.store.find.session_of(id)):
        desk.journal.set_timer(f"ran:{id}", time.time(), GoodRun(id), owning_session)


async def note_good_run(desk: Desk, id: str) -> None:
    if schedule := await desk.bot.store.find.schedule(id):
        schedule.failures = 0
        desk.journal.save_schedule(schedule)


async def manage(desk: Desk, click: Click, person: Principal) -> None:
    schedule = await desk.bot.store.find.schedule(click.target)
    if schedule is None:
        raise InVain(_("That schedule no longer exists."))
    if click.user != schedule.owner and person.identity.kind != "admin":
        raise InVain(_("Only {name} or an admin can change this schedule.", name=schedule.owner_name))
    match click.action:
        case "pause":
            schedule.paused = True
            desk.journal.save_schedule(schedule)
            desk.whisper(click, _("The schedule is paused."))
        case "resume":
            schedule.paused, schedule.failures = False, 0
            schedule.next_at = _next_after_now(schedule) or max(schedule.next_at, time.time())
            arm(desk, schedule)
            desk.whisper(click, _("The schedule runs next at {time}.", time=local(schedule.next_at, schedule.timezone)))
        case _:
            desk.journal.delete_schedule(schedule.id)
            desk.whisper(click, _("The schedule is deleted."))
    desk.audit("schedule", desk.new_request(person), click.action, schedule=schedule.id, owner=schedule.owner)


def schedule_card(schedule: Schedule, reader: str | None = None) -> Card:
    """Words from someone's DM, or from results, are shown to their owner alone."""
    hidden = reader not in (None, schedule.owner) and (schedule.direct or schedule.holdings)
    state = _("paused") if schedule.paused else _("next at {time}", time=local(schedule.next_at, schedule.timezone))
    about = " · ".join(filter(None, [legible(schedule.owner_name), schedule.cron, state]))
    label, action = (_("Resume"), "resume") if schedule.paused else (_("Pause"), "pause")
    buttons = (
        Button(label=label, action=action, target=schedule.id),
        Button(label=_("Delete"), action="delete", target=schedule.id, style="danger"),
    )
    words = _("(private)") if hidden else legible(schedule.text)
    return Card(parts=(Text(text=words), Text(text=about, style="small"), Buttons(buttons=buttons)))


def local(moment: float, timezone: str) -> str:
    at = datetime.fromtimestamp(moment, ZoneInfo(timezone))
    days = (_("Mon"), _("Tue"), _("Wed"), _("Thu"), _("Fri"), _("Sat"), _("Sun"))
    return f"{days[at.weekday()]} {at:%Y-%m-%d %H:%M} ({timezone})"


def _run(desk: Desk, schedule: Schedule, request: Request) -> None:
    parts: list[Part] = [Text(text=legible(schedule.text))]
    if time.time() - schedule.next_at > LATE_AFTER:
        due = local(schedule.next_at, schedule.timezone)
        parts.append(Text(text=_("This is late: it was due at {time}.", time=due), style="warning"))
    desk.audit("schedule", request, "fired", schedule=schedule.id)
    if schedule.reminder:
        card = Card(title=_("Reminder"), parts=(*parts, People(label=_("For"), users=(schedule.owner,))))
        desk.post(new_id("reminder"), card, request, schedule.holdings)
        return
    schedule.failures += 1  # Until the run reports that it went well, which one that can't even be posted never does.
    memory = Memory(
        [Words(schedule.text, "task")], speakers=[schedule.owner], tainted=schedule.tainted, holdings=schedule.holdings
    )
    arrival = Arrival(request, memory, schedule.agent, schedule.direct)
    card = Card(title=_("Scheduled by {name}", name=legible(schedule.owner_name)), parts=tuple(parts))
    channel = Place(platform=schedule.place.platform, channel=schedule.place.channel)
    holdings = frozenset() if schedule.direct else schedule.holdings
    desk.journal.post(Post(new_id("opener"), channel, card, request, holdings, then=arrival))


def _advance(desk: Desk, schedule: Schedule) -> None:
    """Counted from now, so that after downtime it catches up once."""
    if following := _next_after_now(schedule):
        schedule.next_at = following
        arm(desk, schedule)
    else:
        desk.journal.delete_schedule(schedule.id)


def _next_after_now(schedule: Schedule) -> float | None:
    following = next(run_times(schedule.cron, schedule.timezone, datetime.now(UTC)), None) if schedule.cron else None
    return following.timestamp() if following else None


def _pause_for_failing(desk: Desk, schedule: Schedule, request: Request) -> None:
    schedule.paused = True
    desk.journal.save_schedule(schedule)
    desk.audit("schedule", request, "kept_failing", schedule=schedule.id)
    why = notice(_("I've paused this schedule, because its last {count} runs failed.", count=MAX_FAILURES))
    card = Card(tone="warning", parts=why.parts + schedule_card(schedule).parts)
    desk.journal.post(Post(new_id("notice"), Person(schedule.place.platform, schedule.owner), card, request))
