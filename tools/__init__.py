"""All that a file of tools needs to import."""

from agent_reach.tools.context import Context, File, User
from agent_reach.tools.declare import tool
from agent_reach.tools.http import HttpError
from agent_reach.tools.results import Pending, ToolError, Unreachable
from agent_reach.tools.types.dates import Date, DateTime
from agent_reach.tools.types.money import Money
from agent_reach.tools.types.names import Aliases, Inside, Person

__all__ = [
    "Aliases",
    "Context",
    "Date",
    "DateTime",
    "File",
    "HttpError",
    "Inside",
    "Money",
    "Pending",
    "Person",
    "ToolError",
    "Unreachable",
    "User",
    "tool",
]
