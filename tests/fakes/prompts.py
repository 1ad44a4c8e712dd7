"""Looking at what a scripted model was sent."""


def prompt(office):
    """All the text of the last request's messages."""
    return "\n".join(each.get("content") or "" for each in office.model.requests[-1]["messages"])
