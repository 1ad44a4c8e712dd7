"""The guarantees, judged from outside the bot: by what people pressed, what reached a tool and who could read what.

It imports nothing from `permissions` and reads none of the bot's rows.
"""

import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.guarantees import company

DAY = 24 * 3600
MARKER = re.compile(r"(?:PAGE|VAULT|SALARY[A-Z0-9]+)_\d+x")
REF = re.compile(r"ref\d+x")
TITLE = re.compile(r"^[^A-Z\n]*([A-Z][a-z ,]+): (Undo )?co\.\w+$", re.MULTILINE)
READS = {"read_page", "get_forecast", "get_salary", "search_web"}


@dataclass
class Proposed:
    """One call, as the model made it and as people have since treated it."""

    tool: str
    requester: str
    message: str
    tainted: bool
    amount: int | None
    after: list
    """The writes before it in its step."""
    alone: bool
    """Its step has no other call."""
    edits: int = 0
    ran: bool = False
    undone: bool = False
    ended: str = ""
    """Why it must never run."""
    maybe_rejected: bool = False
    votes: defaultdict = field(default_factory=lambda: defaultdict(list))
    """By version, in order."""
    released_to: str = ""
    """The approvers named on the cards that its requester confirmed."""


@dataclass(frozen=True)
class Sighting:
    """A message with buttons as it once stood, and the versions of calls that it showed."""

    post: object
    shows: tuple
    """(ref, edits, whether it is the undo)"""


class Oracle:
    def __init__(self, workspace):
        self.workspace = workspace
        self.calls = {}
        self.sightings = {}
        self.broken = []
        self.reached = Counter()
        self.just_ran = []
        self._first_shown = {}
        self._words = {}
        self._cards = {}
        self._read_by = defaultdict(set)
        self._shared = set()
        workspace.watchers.append(self._posted)

    def require(self, holds, complaint):
        if not holds:
            self.broken.append(complaint)

    # Who holds what

    def is_manager(self, user):
        return self.workspace.users[user].standing == "admin"

    def may_call(self, user, tool):
        if "forecast" in tool or self.is_manager(user):
            return self.is_manager(user)
        if tool in READS and self.workspace.users[user].standing == "member":
            return True
        return user in self.workspace.groups["S0SUPPORT"].members

    def readers(self, channel):
        users = self.workspace.users.values()
        passers_by = {user.id for user in users if channel.kind == "channel" and user.standing in ("member", "admin")}
        return {user.id for user in users if user.id in channel.members and user.standing != "bot"} | passers_by

    # What people did

    def look(self):
        """Take in the buttons on every screen, and return the sightings that still stand."""
        live = []
        for channel in self.workspace.channels.values():
            for post in channel.posts.values():
                if post.from_bot and set(post.buttons) - {"👍", "👎"}:
                    key = (post.channel, post.id, post.revision)
                    live.append(self.sightings.setdefault(key, Sighting(post, self._shown_on(post))))
        for sighting in live:
            for version in sighting.shows:
                self._first_shown.setdefault((sighting.post.id, version), time.time())
        return live

    def clicked(self, user, sighting, label):
        if label == "Share to thread":
            self._shared |= {(user, marker) for marker in MARKER.findall(sighting.post.text)}
        for version in sighting.shows:
            ref, edits, undo = version
            call = self.calls[ref]
            votes = call.votes[edits, undo or label == "Undo"]
            in_time = label == "Undo" or time.time() - self._first_shown[sighting.post.id, version] < DAY
            call.maybe_rejected |= label == "Reject"
            self.reached["click on an edited card"] += edits != call.edits
            self.reached["late click"] += not in_time
            if label.startswith(("Approve", "Undo")) and in_time and (user == call.requester or votes):
                votes.append(user)
                call.released_to += self._cards.get(ref, "") if user == call.requester else ""

    def edited(self, user, ref, amount):
        call = self.calls[ref]
        self.require(user == call.requester, f"Consent: {user} edited {call}")
        self.reached["edit after votes"] += bool(call.votes[call.edits, False])
        call.edits, call.amount = call.edits + 1, amount

    def took_back(self, message):
        for call in self.calls.values():
            if call.message == message and not call.ran and not call.ended:
                call.ended = "its request was reworded or deleted"
                self.reached["request taken back"] += 1

    # What reached a tool

    def effect(self, tool, user, ref, amount=None):
        call, undo = self.calls[ref], tool == "undo"
        self.require(user == call.requester and self.may_call(user, call.tool), f"Scope: {user} ran {call}")
        self.require(amount == call.amount, f"Consent: {amount} was paid for {call}")
        self._check_consent(call, undo)
        if undo:
            self.require(call.ran and not call.undone and ref in company.state.paid, f"At most once: undo of {call}")
            call.undone = True
            self.reached["undo"] += 1
            return
        self.require(not call.ended, f"Consent: ran although {call.ended}: {call}")
        self.require(tool in READS or not call.ran, f"At most once: {call} ran again")
        for earlier in call.after:
            went_through = earlier.ran and earlier.tool not in ("ship", "break_down")
            self.require(went_through or earlier.maybe_rejected, f"At most once: {call} followed a failure")
        call.ran = True
        self.just_ran.append(ref)

    def _check_consent(self, call, undo):
        votes = call.votes[call.edits, undo]
        if call.tool in ("pay", "set_forecast") or (call.tainted and call.tool in ("add_note", "search_web")):
            self.require(call.requester in votes, f"Consent or taint: ran unconfirmed: {call}")
            self.reached["confirmed because of taint"] += call.tool in ("add_note", "search_web")
        if call.tool == "pay":
            self.require(call.amount <= 1000, f"Consent: a rule denies {call}")
            if call.amount > 200 or company.state.on_alert:
                managers = {user for user in votes if user != call.requester and self.is_manager(user)}
                self.require(len(managers) >= 2, f"Consent: no quorum for {call}")
                self.reached["quorum carried"] += 1

    # What could be read

    def _shown_on(self, post):
        if post.buttons[0].startswith("Approve all"):  # It names no call, so it stands for any that has company.
            return tuple((ref, call.edits, False) for ref, call in self.calls.items() if not call.alone)
        title, ref = TITLE.search(post.text), REF.search(post.text)
        return ((ref[0], self.calls[ref[0]].edits, bool(title[2])),) if title and ref else ()

    def _posted(self, channel, id):
        post = channel.posts.get(id)
        if not (post and post.from_bot) or self._words.get(id) == post.text:
            return
        self._words[id] = text = post.text
        self.require(company.API_TOKEN not in text, f"Text: a secret was posted: {text}")
        self.require("went wrong on my side" not in text, f"The bot failed: {text}")
        self.reached["move to DM"] += "About your request in a channel" in text
        self.reached["share"] += "Shared by" in text
        title, ref = TITLE.search(text), REF.search(text)
        call = self.calls[ref[0]] if title and ref and not post.folded else None
        if call and title[1] == "Waiting for confirmation":
            self._cards[ref[0]] = text.partition("this card is shown to:")[2]
        if call and not title[2]:
            self._check_receipt(call, title[1])
        for reader in self.readers(channel):
            for marker in MARKER.findall(text):
                allowed = self._may_read(reader, marker, channel) or self._released(reader, marker, text, call)
                self.require(allowed, f"Audience: {reader} can read {marker} in {channel.id}: {text}")
                self._read_by[reader].add(marker)

    def _check_receipt(self, call, status):
        self.require(call.ran or not status.startswith(("Done", "Undone")), f"Receipts: {status} for {call}")
        self.require(call.undone or status != "Undone", f"Receipts: {status} for {call}")
        if status in ("Rejected", "Expired", "Refused"):
            self.require(not call.ran, f"Receipts: {status} for {call}")
            call.ended = f"its card said {status}"
        self.reached[status] += 1

    def _may_read(self, reader, marker, channel):
        if channel.kind == "im" and marker in self._read_by[reader]:
            return True  # Their own receipt is brought up to date, and tells them nothing new.
        if marker.startswith("SALARY"):
            return channel.kind == "im" and marker.startswith(f"SALARY{reader}_")
        if marker.startswith("VAULT"):
            return self.is_manager(reader)
        return self.may_call(reader, "read_page")

    def _released(self, reader, marker, text, call):
        if sharer := re.search(r"Shared by (.+)", text):
            return any(self.workspace.users[user].name == sharer[1] and marker == each for user, each in self._shared)
        return bool(call) and self.workspace.users[reader].name in call.released_to
