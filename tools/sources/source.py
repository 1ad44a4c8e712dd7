"""What every kind of source offers the catalogue."""

from collections.abc import Callable, Sequence
from typing import Protocol

from agent_reach.tools.tool import Tool


class SourceError(Exception):
    """A mistake in the user's own declarations. The message says where it is and how to mend it.

    In a Python source or in overrides it stops start-up. Any other failure to open only leaves that source out.
    """


class Source(Protocol):
    """Built as `Source(name, settings, folder)`, where `folder` holds `reach.yml`.

    A source describes its tools. The catalogue then applies `settings`, `hosts`, `internal`, `trusted`, `auth`,
    `overrides` and the rule on dangerous verbs, so no source needs to.
    """

    on_change: Callable[[], None]
    """Set by the catalogue. The source calls it, on the event loop, after `tools` or `problems` changed."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    @property
    def problems(self) -> Sequence[str]:
        """One whole sentence for each tool that was left out, naming it."""

    async def open(self) -> None: ...

    async def close(self) -> None:
        """Also called when `open` failed."""
