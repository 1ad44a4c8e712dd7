"""The shared tools, as a source for the bot."""

from agent_reach.tools import tool
from benchmarks.turns.work import TOOLS

__all__ = [function.__name__ for function in TOOLS]
globals().update({function.__name__: tool.read(function) for function in TOOLS})
