"""The `office` fixture. pytest loads this in every project that has us installed, so it imports the bot only on use.

The bot starts inside the test's own coroutine rather than in the fixture. That way it shares whichever event loop
pytest-asyncio or anyio gives the test, and needs neither of them.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Generator
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from agent_reach.bot.testing.office import Office

_OFFICE = pytest.StashKey["Office"]()


@pytest.fixture
def reach_config(request: pytest.FixtureRequest) -> Path:
    """The configuration that `office` serves: the nearest reach.yml at or above the test's folder."""
    for folder in request.path.parents:
        if (folder / "reach.yml").is_file():
            return folder / "reach.yml"
    pytest.fail(f"No reach.yml is in or above {request.path.parent}. Define a `reach_config` fixture.", pytrace=False)


@pytest.fixture
def office(request: pytest.FixtureRequest, reach_config: Path, tmp_path: Path) -> "Office":
    """Your tools and rules in the real bot, with a stand-in Slack, a scripted model and an empty database."""
    from agent_reach.bot.testing.model import ScriptedModel
    from agent_reach.bot.testing.office import Office, installed_slack

    if not inspect.iscoroutinefunction(request.function):
        pytest.fail("A test that uses `office` must be an `async def`.", pytrace=False)
    database = {"database": f"sqlite:///{tmp_path / 'reach.db'}"}
    office = Office(reach_config, installed_slack(), ScriptedModel(), database)
    request.node.stash[_OFFICE] = office
    return office


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(item, pytest.Function) and _OFFICE in item.stash:
            patch.setattr(item, "obj", _within(item.stash[_OFFICE], item.obj))
        return (yield)


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> None:
    """A scene is still a coroutine function here only if no other plugin has given it a loop."""
    if _OFFICE in pyfuncitem.stash and inspect.iscoroutinefunction(scene := pyfuncitem.obj):
        pyfuncitem.obj = wraps(scene)(lambda **fixtures: asyncio.run(scene(**fixtures)))


def _within(office: "Office", test: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    from agent_reach.bot.config import ConfigError
    from agent_reach.bot.testing.office import only_chat
    from agent_reach.tools.sources.source import SourceError

    @wraps(test)
    async def scene(**fixtures: Any) -> None:
        __tracebackhide__ = True
        try:
            async with office.chat, office.open(**only_chat(office.chat)):
                for model in office.app.bot.agent_models.values():
                    await model.ready()  # A slow first import of the SDK mustn't eat into the scene's waits.
                await test(**fixtures)
        except (ConfigError, SourceError) as mistake:
            raise pytest.fail.Exception(str(mistake), pytrace=False) from None

    return scene
