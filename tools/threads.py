"""Runs the user's functions, sync or async, without letting one of them hold up or end the process."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

THREADS_PER_FUNCTION = 32


class Runner:
    """Each function has threads of its own, so a slow one starves no other. They are daemons, so none blocks exit."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._is_async = inspect.iscoroutinefunction(function)
        self._slots = asyncio.Semaphore(THREADS_PER_FUNCTION)

    async def __call__(self, arguments: dict[str, Any]) -> Any:
        try:
            value = self._function(**arguments) if self._is_async else await self._in_thread(arguments)
            return await value if inspect.isawaitable(value) else value
        except SystemExit as error:
            raise RuntimeError("The tool called sys.exit().") from error

    async def _in_thread(self, arguments: dict[str, Any]) -> Any:
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

        def finish(value: Any, error: BaseException | None) -> None:
            self._slots.release()
            if not ended.cancelled():
                ended.set_result((value, error))

        def work() -> None:
            value, error = None, None
            try:
                value = self._function(**arguments)
            except BaseException as raised:
                error = raised
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(finish, value, error)

        await self._slots.acquire()
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
        value, error = await ended
        if error:
            raise error
        return value
