"""A stand-in for Slack: a server for the bot, a driver for tests, and a web page for people."""

from agent_reach.bot.playground.people import SlackPerson
from agent_reach.bot.playground.posts import Post
from agent_reach.bot.playground.stand_in import SlackStandIn

__all__ = ["Post", "SlackPerson", "SlackStandIn"]
