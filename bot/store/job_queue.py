"""Sharing lanes between replicas, as Procrastinate jobs that each hold their lane's lock.

Procrastinate's own worker stops when the database restarts, and leaves a job that waits for a lock until its next
poll. So this takes jobs through its job manager: after each wake, after each job, and once a second.
"""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, LiteralString

from procrastinate.connector import BaseAsyncConnector, BaseConnector
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from psycopg.errors import ForeignKeyViolation
from psycopg.types.json import Jsonb
from sqlalchemy.exc import IntegrityError, ProgrammingError

from agent_reach.bot.store.database import Database, Transaction
from agent_reach.bot.store.dispatch import Lane, LocalDispatcher, Worker

log = logging.getLogger(__name__)

HEARTBEAT = 1
SILENCE = 15
"""Seconds without a heartbeat, after which a replica's jobs go to others."""
LEASE = SILENCE - 3
"""Seconds without a heartbeat of its own, after which a replica stops sending."""
RECOVERY = 5
"""Seconds that the others get to be heard from, after an outage that will have silenced them too."""
FORGOTTEN = 3600


class QueueDispatcher:
    def __init__(self, database: Database) -> None:
        self._queue = JobManager(_Connector(database))
        self._here = LocalDispatcher()
        self._tasks: set[asyncio.Task[None]] = set()
        self._held: set[int | None] = set()
        self._id = 0
        self._heart: asyncio.Task[None] | None = None
        self._lease: asyncio.TimerHandle | None = None
        self._draining = False

    async def start(self, worker: Worker) -> None:
        await self._here.start(worker)
        await self._queue.prune_stalled_workers(FORGOTTEN)
        self._id = await self._queue.register_worker()
        self._heart = asyncio.create_task(self._beat())

    def wake(self, lane: Lane) -> None:
        if lane in self._here.running:
            self._here.wake(lane)
        elif self._heart:
            self._spawn(self._offer(lane))

    async def close(self, grace: float) -> None:
        self._draining = True
        with suppress(TimeoutError):
            async with asyncio.timeout(grace):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        unfinished, self._heart = [*self._tasks, *filter(None, [self._heart])], None
        for task in unfinished:
            task.cancel()
        await self._here.close(0)
        await asyncio.gather(*unfinished, return_exceptions=True)
        if self._lease:
            self._lease.cancel()
        with suppress(TimeoutError):  # Jobs that have no worker are taken over at once.
            await asyncio.wait_for(self._queue.unregister_worker(self._id), HEARTBEAT)

    async def _offer(self, lane: Lane) -> None:
        await self._defer(lane)
        await self._work_from(await self._fetch())

    async def _defer(self, lane: Lane) -> None:
        job = Job(
            queue=lane.box, lock=" ".join(lane), queueing_lock=None, task_name="drain", task_kwargs=lane._asdict()
        )
        await self._queue.defer_job_async(job)

    async def _fetch(self) -> Job | None:
        try:
            job = await self._queue.fetch_job(None, self._id)
        except IntegrityError as error:  # Another replica took the lock first, or has forgotten this one.
            if isinstance(error.orig, ForeignKeyViolation):
                self._id = await self._queue.register_worker()
            return None
        if job:
            self._held.add(job.id)
        return job

    async def _work_from(self, job: Job | None) -> None:
        while job:
            self._here.wake(lane := _lane_of(job))
            await asyncio.wait([self._here.running[lane]])
            await self._delete(job)
            self._held.discard(job.id)
            job = None if self._draining else await self._fetch()

    async def _delete(self, job: Job) -> None:
        with suppress(ProgrammingError):  # It has been taken over.
            await self._queue.finish_job(job, Status.SUCCEEDED, delete_job=True)

    async def _beat(self) -> None:
        loop = asyncio.get_running_loop()
        last, settled_at = loop.time(), 0.0
        while True:
            try:
                began = loop.time()
                await self._queue.update_heartbeat(self._id)
                if self._lease:
                    self._lease.cancel()
                self._lease = loop.call_at(began + LEASE, self._stop_sending)
                if loop.time() - last > RECOVERY:
                    settled_at = loop.time() + RECOVERY
                last = loop.time()
                if last > settled_at:
                    await self._take_over()
                while not self._draining and (job := await self._fetch()):
                    self._spawn(self._work_from(job))
            except Exception:
                log.exception("The job queue can't be read")
            await asyncio.sleep(HEARTBEAT)

    async def _take_over(self) -> None:
        # A fetch may have been committed just as the connection broke.
        unheard_of = [job for job in await self._queue.list_jobs_async(worker_id=self._id) if job.id not in self._held]
        for job in [*unheard_of, *await self._queue.get_stalled_jobs(seconds_since_heartbeat=SILENCE)]:
            log.warning("Taking over the %s of %s", *_lane_of(job))
            await self._defer(_lane_of(job))  # A new job, which a paused replica can't finish when it wakes.
            await self._delete(job)

    def _stop_sending(self) -> None:
        """Rows fence off a turn that has been taken over, but nothing fences off a request to the platform."""
        for lane in self._here.running:
            if lane.box == "outbox":
                self._here.abandon(lane)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work, context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _lane_of(job: Job) -> Lane:
    return Lane._make(job.task_kwargs[field] for field in Lane._fields)


class _Connector(BaseAsyncConnector):
    """Runs Procrastinate's queries as the store runs its own: committed in groups, and waiting out an outage."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_sync_connector(self) -> BaseConnector:
        return self

    async def execute_query_all_async(self, query: LiteralString, **arguments: Any) -> list[dict[str, Any]]:
        if "jobs" in arguments:
            arguments["jobs"] = [job._replace(args=Jsonb(job.args)) for job in arguments["jobs"]]

        def execute(transaction: Transaction) -> list[dict[str, Any]]:
            return list(map(dict, transaction.connection.exec_driver_sql(query, arguments).mappings()))

        return await self._database.persist(execute)

    async def execute_query_one_async(self, query: LiteralString, **arguments: Any) -> dict[str, Any]:
        return (await self.execute_query_all_async(query, **arguments))[0]

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        await self.execute_query_all_async(query, **arguments)
