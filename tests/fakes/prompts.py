"""Looking at what a scripted model was sent."""

import json


def told(office):
    """The envelopes in the last request, oldest first."""
    return [json.loads(each["content"]) for each in office.model.requests[-1]["messages"] if each["role"] == "tool"]


def prompt(office):
    """All the text of the last request's messages."""
    return "\n".join(each.get("content") or "" for each in office.model.requests[-1]["messages"])
