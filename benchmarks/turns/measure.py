"""The three measurements. Each gives plain values."""

import asyncio
import os
import statistics
import time
from contextlib import contextmanager

from benchmarks.turns.contestants import BOT, open_bot, open_peer
from benchmarks.turns.endpoint import open_endpoint
from benchmarks.turns.processes import at_rest, cpu_seconds, peak_megabytes, with_children
from benchmarks.turns.work import CALLS

AT_ONCE = 50
TURNS = 4
"""In each conversation. agno keeps three earlier turns by default, so everyone sends the same history."""
CROWD = 1000
SLOW_MODEL_SECONDS = 2


async def cost(name, seconds):
    with _a_core_apart() as core:
        async with open_endpoint() as endpoint:
            opening = open_bot(endpoint, core=core) if name == BOT else open_peer(name, endpoint, core=core)
            async with opening as contestant:
                await _warm_up(contestant)
                alone = await _load(contestant, endpoint, 1, seconds / 2)
                busy = await _load(contestant, endpoint, AT_ONCE, seconds)
                alone = {f"alone_{key}": alone[key] for key in ("cpu_ms", "p50_ms", "p99_ms")}
                return busy | alone | {"peak_mb": peak_megabytes(*contestant.pids)}


async def crowd():
    with _a_core_apart() as core:
        async with open_endpoint() as endpoint, open_bot(endpoint, core=core) as bot:
            await _warm_up(bot)
            idle = peak_megabytes(*bot.pids)
            endpoint.seconds = SLOW_MODEL_SECONDS
            bot.acks.clear()
            latencies = await asyncio.gather(*(_timed(bot.conversation()) for _ in range(CROWD)))
            await at_rest(bot.pids)
            return {
                "warm_mb": idle,
                "peak_mb": peak_megabytes(*bot.pids),
                "median_ack_ms": statistics.median(bot.acks) * 1000,
                "slowest_ack_ms": max(bot.acks) * 1000,
                "slowest_answer_s": max(latencies),
            }


async def replicas(count, seconds):
    from tests.fakes.postgres import postgres_server

    with postgres_server() as server:
        postmaster = int((server.folder / "data" / "postmaster.pid").read_text().split()[0])
        async with (
            open_endpoint() as endpoint,
            open_bot(endpoint, database=server.new_database(), replicas=count) as bot,
        ):
            await _warm_up(bot)
            before = cpu_seconds(with_children(postmaster))
            figures = await _load(bot, endpoint, AT_ONCE, seconds)
            database_ms = (cpu_seconds(with_children(postmaster)) - before) * 1000 / figures["turns"]
            cores = (figures["cpu_ms"] + database_ms + figures["driver_cpu_ms"]) * figures["turns_per_second"] / 1000
            return figures | {"database_cpu_ms": database_ms, "cores_busy": cores}


async def _warm_up(contestant):
    await asyncio.gather(*(_timed(contestant.conversation()) for _ in range(AT_ONCE)))
    await at_rest(contestant.pids)


async def _load(contestant, endpoint, at_once, seconds):
    """Keep that many conversations going until the time is up and a hundred turns are done."""
    latencies = []
    endpoint.requests = endpoint.results = 0
    cpu, own_cpu, began = cpu_seconds(contestant.pids), time.process_time(), time.perf_counter()

    async def converse():
        while time.perf_counter() - began < seconds or len(latencies) < 100:
            take_turn = contestant.conversation()
            for _ in range(TURNS):
                latencies.append(await _timed(take_turn))

    await asyncio.gather(*(converse() for _ in range(at_once)))
    elapsed, turns = time.perf_counter() - began, len(latencies)
    await at_rest(contestant.pids)
    _require_all_the_work(endpoint, turns)
    percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
    return {
        "turns": turns,
        "cpu_ms": (cpu_seconds(contestant.pids) - cpu) * 1000 / turns,
        "turns_per_second": turns / elapsed,
        "p50_ms": percentiles[49] * 1000,
        "p99_ms": percentiles[98] * 1000,
        "driver_cpu_ms": (time.process_time() - own_cpu) * 1000 / turns,
    }


def _require_all_the_work(endpoint, turns):
    results = [turn * len(CALLS) + step for turn in range(TURNS) for step in range(len(CALLS) + 1)]
    due, seen = (len(results) * turns // TURNS, sum(results) * turns // TURNS), (endpoint.requests, endpoint.results)
    if seen != due:
        raise RuntimeError(f"The model should have had {due} requests and tool results, but had {seen}.")


async def _timed(take_turn):
    began = time.perf_counter()
    await take_turn()
    return time.perf_counter() - began


@contextmanager
def _a_core_apart():
    """A core for the contestant, which this process keeps off meanwhile."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores - {max(cores)} or cores)
    try:
        yield max(cores)
    finally:
        os.sched_setaffinity(0, cores)
