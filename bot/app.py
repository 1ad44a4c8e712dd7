"""The one place that wires things together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

from aiohttp import web

from agent_reach.bot.agent.allowance import Allowance
from agent_reach.bot.agent.audiences import Audiences
from agent_reach.bot.agent.builtins import builtin_tools
from agent_reach.bot.agent.courtesies import Courtesies
from agent_reach.bot.agent.desk import Services
from agent_reach.bot.agent.intake import Intake
from agent_reach.bot.agent.people import People
from agent_reach.bot.agent.policy import Policy, load_policy
from agent_reach.bot.agent.toolbox import Toolbox
from agent_reach.bot.agent.worker import Worker
from agent_reach.bot.chat.platform import Platform
from agent_reach.bot.config import Config, ConfigError
from agent_reach.bot.endpoints import endpoints
from agent_reach.bot.models.connect import open_model
from agent_reach.bot.models.model import Model, ModelUnavailable
from agent_reach.bot.models.settings import ModelSettings
from agent_reach.bot.outbox import Outbox
from agent_reach.bot.store.database import StoreUnavailable
from agent_reach.bot.store.dispatch import Lane
from agent_reach.bot.store.store import Store, open_store
from agent_reach.tools.catalogue import Catalogue
from agent_reach.tools.executor import Executor
from agent_reach.tools.secrets import Redactor
from agent_reach.tools.sources.modules import load_function

if TYPE_CHECKING:
    from agent_reach.tools.credentials import Signer

log = logging.getLogger(__name__)

TIMER_INTERVAL = 1
SWEEP_INTERVAL = 15
DRAIN_SECONDS = 25
"""How long work may go on after SIGTERM. Container runtimes commonly kill at 30."""


@dataclass(frozen=True, slots=True)
class Workshop:
    """Tools, and all that it takes to decide and run a call. It needs no chat and no database."""

    catalogue: Catalogue
    toolbox: Toolbox
    policy: Policy
    executor: Executor
    redactor: Redactor
    signer: "Signer | None"


@dataclass(frozen=True, slots=True)
class App:
    bot: Services
    url: str


@asynccontextmanager
async def open_workshop(config: Config) -> AsyncIterator[Workshop]:
    async with AsyncExitStack() as stack:
        catalogue = Catalogue(config.sources, config.folder)
        await catalogue.open()
        stack.push_async_callback(catalogue.close)
        for problem in catalogue.problems:
            log.warning("%s", problem)
        toolbox = Toolbox(catalogue, builtin_tools(config), config.agents)
        policy = load_policy(config, toolbox.all, catalogue.unavailable)
        redactor, signer = Redactor(config.secrets), _signer(config)
        executor = Executor(redactor, signer)
        stack.push_async_callback(executor.close)
        yield Workshop(catalogue, toolbox, policy, executor, redactor, signer)


@asynccontextmanager
async def serve(
    config: Config, *, model: Model | None = None, paced: bool = True, drain_seconds: float = DRAIN_SECONDS
) -> AsyncIterator[App]:
    """Run the bot until the block ends, and then drain. `model` stands in for the configuration's main one."""
    async with AsyncExitStack() as stack:
        workshop = await stack.enter_async_context(open_workshop(config))
        platforms = open_platforms(config, paced=paced)
        if not platforms:
            raise ConfigError(
                [f"{config.locate()}: add `slack:` or `feishu:`, or try `reach demo`, which needs neither."]
            )
        for platform in platforms.values():
            stack.push_async_callback(platform.close)
        store = await stack.enter_async_context(open_store(config.database))
        bot = _services(config, workshop, store, platforms, _Models(config, stack, model))
        stack.push_async_callback(bot.courtesies.close)

        worker, outbox = Worker(bot), Outbox(store, platforms, bot.audiences)

        async def work(lane: Lane) -> None:
            await (worker if lane.box == "inbox" else outbox).drain(lane.session)

        await store.dispatcher.start(work)
        stack.push_async_callback(store.dispatcher.close, drain_seconds)
        server = endpoints(store, platforms, workshop.signer)
        for platform in platforms.values():
            await platform.start(Intake(bot, worker), server)
            stack.push_async_callback(platform.stop_listening)
        url = await stack.enter_async_context(_listening(server, config))
        _in_background(stack, _keep_time(store))
        yield App(bot, url)


def open_platforms(config: Config, *, paced: bool = True) -> dict[str, Platform]:
    """Each is imported only if it is configured."""
    platforms: dict[str, Platform] = {}
    if config.slack:
        from agent_reach.bot.chat.slack.platform import SlackPlatform

        platforms["slack"] = SlackPlatform(config.slack, paced=paced)
    if config.feishu:
        from agent_reach.bot.chat.feishu.platform import FeishuPlatform

        platforms["feishu"] = FeishuPlatform(config.feishu, paced=paced)
    return platforms


class _Models:
    """Opens each model once, however many agents and sources name it."""

    def __init__(self, config: Config, stack: AsyncExitStack, main: Model | None) -> None:
        self._named, self._stack = config.models, stack
        self._opened: dict[int, Model] = {}
        self.main = main or (config.model and self.open(config.model))

    def open(self, choice: str | ModelSettings) -> Model:
        settings = self._named[choice] if isinstance(choice, str) else choice
        if id(settings) not in self._opened:
            model = self._opened[id(settings)] = open_model(settings, log.info)
            self._stack.push_async_callback(model.close)
            _in_background(self._stack, _warm_up(model))
        return self._opened[id(settings)]


def _services(
    config: Config, workshop: Workshop, store: Store, platforms: Mapping[str, Platform], models: _Models
) -> Services:
    attributes = load_function(config.user_attributes, config.folder) if config.user_attributes else None
    people = People(platforms, workshop.policy.roles, attributes)
    agent_models: dict[str | None, Model] = {None: models.main} if models.main else {}
    agent_models |= {name: models.open(agent.model) for name, agent in config.agents.items() if agent.model}
    summarisers = {
        name: models.open(each.summarise_with) for name, each in config.sources.items() if each.summarise_with
    }
    return Services(
        config=config,
        store=store,
        platforms=platforms,
        policy=workshop.policy,
        people=people,
        audiences=Audiences(people, workshop.policy.roles, config.channels),
        toolbox=workshop.toolbox,
        executor=workshop.executor,
        redactor=workshop.redactor,
        allowance=Allowance(config.limits),
        agent_models=agent_models,
        summarisers=summarisers,
        courtesies=Courtesies(),
    )


def _signer(config: Config) -> "Signer | None":
    if not any(source.auth == "identity" for source in config.sources.values()):
        return None
    from agent_reach.tools.credentials import Signer

    if config.signing_key:
        return Signer.from_pem(config.signing_key.get_secret_value())
    return Signer.from_file(config.folder / "reach-signing-key.pem")


@asynccontextmanager
async def _listening(server: web.Application, config: Config) -> AsyncIterator[str]:
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, config.listen.host, config.listen.port, backlog=1024).start()
        except OSError as error:
            raise ConfigError([f"{config.locate('listen')}: {error.strerror}. Choose another `listen`."]) from None
        yield f"http://{config.listen.host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def _keep_time(store: Store) -> None:
    """Ring the timers that are due, and now and then pick up work that a crash has left without a worker."""
    for second in count(step=TIMER_INTERVAL):
        with suppress(StoreUnavailable):
            for lane in await store.inbox.backlog() if second % SWEEP_INTERVAL == 0 else ():
                store.dispatcher.wake(lane)
            while await store.inbox.ring_timers():
                pass
        await asyncio.sleep(TIMER_INTERVAL)


async def _warm_up(model: Model) -> None:
    try:
        await model.ready()
    except ModelUnavailable as error:
        log.error("The model is not ready: %s", error)


def _in_background(stack: AsyncExitStack, work: Coroutine[Any, Any, None]) -> None:
    stack.callback(asyncio.create_task(work).cancel)
