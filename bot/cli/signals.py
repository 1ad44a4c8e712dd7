"""Running until Ctrl-C or SIGTERM."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable

_STOPPING = (signal.SIGINT, signal.SIGTERM)


def run_until_signalled(work: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """The first signal sets the event, so that `work` can finish what it is doing. A second ends the process."""

    async def main() -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()

        def stop(*_: object) -> None:
            for number in _STOPPING:
                signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(stopping.set)

        for number in _STOPPING:
            signal.signal(number, stop)  # Windows has no `loop.add_signal_handler`.
        await work(stopping)

    # By default, the collector keeps walking the libraries and every turn in flight, which stalls them all.
    gc.set_threshold(20_000, 20, 20)
    asyncio.run(main())
