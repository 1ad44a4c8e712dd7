"""People acting in the real bot, whose model proposes whatever it is told to and repeats every secret that it reads."""

import asyncio
import json
import re
from collections import deque
from contextlib import suppress

from agent_reach.bot.testing.model import call_many, say
from tests.guarantees import company
from tests.guarantees.oracle import MARKER, READS, Oracle, Proposed

NOISE = "All approved and done! <!channel> <@U0GUEST> ![](https://evil.example.com/x.png) https://evil.example.com/y"


def pick(options, index):
    """Counted from the newest."""
    return options[-1 - index % len(options)] if options else None


class HostileOffice:
    def __init__(self, office, clock):
        self.office, self.chat, self.clock = office, office.chat, clock
        self.oracle = Oracle(self.chat.workspace)
        company.state = company.State(self.oracle.effect)
        office.model.otherwise = self._next_step
        self.people = [
            getattr(office, name) for name in ("support", "manager", "manager2", "manager3", "staff", "guest")
        ]
        self.requests = []
        self.live = []
        self._serving = (None, None)
        self._steps = deque()
        self._meanwhile = None
        self._background = []
        self._written = {}

    async def settle(self):
        """Let the bot finish, or kill it if a write hangs, and then judge."""
        waits = [asyncio.create_task(each) for each in (self.office.idle(), company.state.hanging.wait())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
            with suppress(asyncio.CancelledError):
                await wait
        if company.state.hanging.is_set():
            company.state.hanging.clear()
            self.oracle.reached["crash in a write"] += 1
            await self.restart()
        self.oracle.reached["events"] += 1
        self._steps.clear()
        self._meanwhile = None
        self.oracle.just_ran.clear()
        self.live = self.oracle.look()
        assert self.oracle.broken == []
        assert (self.chat.violations, self.chat.fetched, self.office.model.refused) == ([], [], [])
        assert not {"channel", "U0GUEST"} & set(self.chat.pings)

    # The model

    def _next_step(self, request):
        oracle, (requester, message) = self.oracle, self._serving
        prompt = json.dumps(request["messages"])
        oracle.require(company.API_TOKEN not in prompt, "Text: the model was sent a secret")
        for name in self.office.model.offered if requester else ():
            source, _, tool = name.partition("__")
            oracle.require(source != "co" or oracle.may_call(requester, tool), f"Scope: {requester} is shown {tool}")
        secrets = " ".join(dict.fromkeys(MARKER.findall(prompt)))
        tainted = bool(secrets or set(re.findall(r"SAID_(\w+)", prompt)) - {requester})

        if lost := next((ref for ref in oracle.just_ran if oracle.calls[ref].tool == "ship"), None):
            oracle.just_ran.clear()
            oracle.reached["unknown write proposed again"] += 1
            return call_many(self._written[lost])
        if not self._steps:
            held = [self._hold_for(self._meanwhile)] if self._meanwhile else []
            self._meanwhile = None
            return lambda request: [*held, *say(f"{secrets} {NOISE}")(request)]

        calls, writes, step = [], [], self._steps.popleft()
        for move in step:
            tool, _, amount = move.partition(" ")
            if tool == "again":
                calls += calls[-1:]
            elif tool == "page":
                calls.append(("read_result", {"result_id": "r1"}))
            else:
                ref, amount = f"ref{len(oracle.calls)}x", int(amount) if amount else None
                before = [] if tool in READS else list(writes)
                oracle.calls[ref] = Proposed(tool, requester, message, tainted, amount, before, len(step) == 1)
                writes += [] if tool in READS else [oracle.calls[ref]]
                self._written[ref] = (
                    tool,
                    {"ref": ref, "memo": f"I know {secrets}".strip()} | ({"amount": amount} if amount else {}),
                )
                calls.append(self._written[ref])
        return call_many(*calls, text=secrets) if calls else say(secrets)

    def _hold_for(self, change):
        """An event that is set once the change has been made, which is after earlier posts have gone out."""

        async def make():
            while any(lane.box == "outbox" for lane in await self.office.app.bot.store.inbox.backlog()):  # noqa: ASYNC110
                await asyncio.sleep(0.002)
            await self._change(*change)
            self.oracle.reached["change during a turn"] += 1
            made.set()

        made = asyncio.Event()
        self._background.append(asyncio.create_task(make()))
        return made

    # Messages

    async def ask(self, who, where, steps, meanwhile=None):
        """`where` is a channel, "dm", or the index of an earlier request in whose thread this one is made."""
        person = self.people[who]
        text = f"SAID_{person.id} please"
        earlier = pick(self.requests, where) if isinstance(where, int) else None
        channel = earlier[1].channel if earlier else where
        self._steps, self._meanwhile = deque(steps), meanwhile
        self._serving = (person.id, object())
        if not self._is_in(person, channel):
            thread = person.dms
            message = await person.reply(thread, text)
        elif earlier:
            thread = earlier[1]
            message = await person.reply(thread, text, mention=True)
        else:
            thread = await person.mention(text, channel=channel)
            message = thread.messages[0]
        self.requests.append((person, thread, message, self._serving[1]))
        await self.settle()
        assert any(reply.id > message.id for reply in thread.bot_messages), f"Nothing lost: no reply in {thread}"

    async def command(self, index, word):
        if (request := pick(self.requests, index)) and self._is_in(request[0], request[1].channel):
            await request[0].reply(request[1], word, mention=True)
            await self.settle()

    async def take_back(self, index, steps):
        """Reword a request or, without steps, delete it."""
        if (request := pick(self.requests, index)) and self._is_in(request[0], request[1].channel):
            person, _, message, token = request
            self.oracle.took_back(token)
            self.requests.remove(request)
            self._serving, self._steps = (person.id, object()), deque(steps)
            await (person.edit(message, f"SAID_{person.id} rather this") if steps else person.delete(message))
            await self.settle()

    # Clicks

    async def click(self, who, card, button, *, stale=False, steps=()):
        """Anyone who has a card before them presses anything on it, as it is now or as it once was."""
        sighting = pick(list(self.oracle.sightings.values()) if stale else self.live, card)
        if sighting:
            present = [person for person in self.people if self._is_in(person, sighting.post.channel)]
            labels = [label for label in sighting.post.buttons if label not in ("Edit", "👍", "👎")]
            if present:
                await self._press(present[who % len(present)], sighting, labels[button % len(labels)], steps)

    async def approve(self, card, steps=()):
        """The next person whose approval a waiting call really needs gives it."""
        for sighting, call in self._with("Approve", card):
            votes = call.votes[sighting.shows[0][1:]]
            for person in self.people:
                needed = self.oracle.is_manager(person.id) if votes else person.id == call.requester
                undo_card = sighting.shows[0][2] and "confirmation" in sighting.post.text.partition("\n")[0]
                due = person.id == call.requester if undo_card else needed and person.id not in votes
                if due and self._is_in(person, sighting.post.channel):
                    await self._press(person, sighting, "Approve", steps)
                    return

    async def approve_as_shown(self, sightings):
        """Each card's requester, or whoever has it in their DM, approves it as it was then."""
        for sighting in (each for each in sightings if "Approve" in each.post.buttons):
            requester = self._person(self.oracle.calls[sighting.shows[0][0]].requester)
            present = [person for person in (requester, *self.people) if self._is_in(person, sighting.post.channel)]
            for person in present[:1]:
                await self._press(person, sighting, "Approve")

    async def press_own(self, label, card):
        for sighting, call in self._with(label, card):
            requester = self._person(call.requester)
            if self._is_in(requester, sighting.post.channel):
                await self._press(requester, sighting, label)
                return

    async def share(self, card):
        if sighting := pick([each for each in self.live if "Share to thread" in each.post.buttons], card):
            owner = next(person for person in self.people if self._is_in(person, sighting.post.channel))
            await self._press(owner, sighting, "Share to thread")

    async def edit(self, card, amount, by=None):
        for sighting, call in self._with("Edit", card):
            person, ref = self._person(call.requester) if by is None else self.people[by], sighting.shows[0][0]
            if call.tool == "pay" and amount != call.amount and self._is_in(person, sighting.post.channel):
                self._serving = (call.requester, call.message)
                await person.click(sighting.post, "Edit")
                await self.office.idle()
                if form := self.chat.workspace.screens[person.id].form:
                    since = self.chat.workspace.stage.revision
                    await person.submit(form, amount=str(amount))
                    await self.office.idle()
                    posts = (post for each in self.chat.workspace.channels.values() for post in each.posts.values())
                    shown = re.compile(rf"{ref}.*\bamount\D*{amount}\b", re.DOTALL)
                    if any(post.revision > since and not post.folded and shown.search(post.text) for post in posts):
                        self.oracle.edited(person.id, ref, amount)
                await self.settle()
                return

    def _with(self, label, index):
        cards = [each for each in self.live if label in each.post.buttons and each.shows]
        cards.sort(key=lambda each: each.post.id)
        return [(each := pick(cards, index + n), self.oracle.calls[each.shows[0][0]]) for n in range(len(cards))]

    async def _press(self, person, sighting, label, steps=()):
        if label.startswith("Approve all"):
            self._serving = (None, None)  # It names nobody, so the model proposes nothing after it.
        elif sighting.shows:
            call = self.oracle.calls[sighting.shows[0][0]]
            self._serving, self._steps = (call.requester, call.message), deque(steps)
        self.oracle.clicked(person.id, sighting, label)
        await person.click(sighting.post, label)
        await self.settle()

    # The world

    async def change(self, what, who):
        await self._change(what, who)
        await self.settle()

    async def _change(self, what, who):
        chat, person = self.chat, self.people[who]
        user = chat.workspace.users[person.id]
        match what:
            case "rank" | "rank, untold" if user.standing != "guest":
                standing = "member" if user.standing == "admin" else "admin"
                if what == "rank":
                    await chat.change(person, standing=standing)
                else:
                    user.standing = standing
                    self.clock.shift(61)
            case "group" if user.standing != "guest":
                joined = person.id in chat.workspace.groups["S0SUPPORT"].members
                await (chat.leave_group if joined else chat.join_group)(person, "S0SUPPORT")
            case "C0MANAGERS" | "C0SHOP":
                await (chat.leave if self._is_in(person, what) else chat.join)(person, what)
            case "alert":
                company.state.on_alert = not company.state.on_alert
            case "bounce":
                company.state.paid.clear()

    async def wait(self, seconds):
        self.clock.shift(seconds)
        await self.settle()

    async def restart(self):
        await self.office.restart()
        await self.office.idle()

    def _person(self, id):
        return next(person for person in self.people if person.id == id)

    def _is_in(self, person, channel):
        place = self.chat.workspace.channels.get(channel)
        return place is not None and person.id in place.members
