"""Slack, translated to and from the neutral events and views."""
