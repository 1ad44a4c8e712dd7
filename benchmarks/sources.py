"""Times each source on made-up inputs, at a usual size and at ten times that.

python -m benchmarks.sources
"""

import asyncio
import itertools
import json
import multiprocessing
import random
import resource
import sqlite3
import statistics
import string
import tempfile
import time
from contextlib import closing
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.real_sources import opened, serving

chance = random.Random(1)
WORDS = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 10))) for _ in range(30_000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def prose(words):
    return " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=words)) + "."


def fields(count):
    return {
        "type": "object",
        "properties": {f"f{n}": {"type": "string", "description": prose(12)} for n in range(count)},
    }


def mcp(folder, count):
    tools = [{"name": f"get_{n}", "description": prose(30), "inputSchema": fields(5)} for n in range(count)]
    (folder / "tools.json").write_text(json.dumps(tools))
    return f"MCP, {count:,} tools", {"mcp": serving(folder / "tools.json")}, ("get_0", {})


def openapi(folder, count, suffix="json"):
    def operation(n):
        content = {"application/json": {"schema": {"$ref": f"#/components/schemas/S{n}"}}}
        return {"post": {"operationId": f"add_{n}", "summary": prose(30), "requestBody": {"content": content}}}

    description = {
        "openapi": "3.1.0",
        "paths": {f"/things{n}": operation(n) for n in range(count)},
        "components": {"schemas": {f"S{n}": fields(12) for n in range(count)}},
    }
    path = folder / f"api.{suffix}"
    if suffix == "json":
        path.write_text(json.dumps(description))
    else:
        YAML(typ="safe").dump(description, path)
    title = f"OpenAPI, {path.stat().st_size / 1e6:.0f} MB of {suffix.upper()}, {count:,} tools"
    return title, {"openapi": path.name, "base_url": "https://api.invalid"}, None


def openapi_yaml(folder, count):
    return openapi(folder, count, "yaml")


def docs(folder, count):
    for n in range(count):
        (folder / f"page{n}.md").write_text("\n\n".join(f"## {prose(3)}\n\n{prose(80)}" for _ in range(5)))
    return f"Documents, {count:,} pages of 400 words", {"docs": "."}, ("search_documents", {"query": prose(6)})


def sql(folder, count):
    with closing(sqlite3.connect(folder / "data.db")) as database, database:
        database.execute("CREATE TABLE spend (team TEXT, amount REAL)")
        database.executemany("INSERT INTO spend VALUES (?, ?)", ((chance.choice(WORDS), n) for n in range(count)))
    settings = {"sql": "sqlite:///data.db", "tables": ["spend"]}
    return f"SQLite, {count:,} rows returned", settings, ("query_tables", {"sql": "SELECT * FROM spend"})


async def measure(folder, title, settings, use):
    start, times = time.perf_counter(), []
    async with opened(folder, **settings) as (catalogue, call):
        assert catalogue.tools, catalogue.problems
        ready = time.perf_counter()
        for _ in range(21 if use else 0):
            before = time.perf_counter()
            result = await call(use[0], **use[1])
            times.append(time.perf_counter() - before)
            assert result.status == "success", result
    calls = f", first call {times[0]:.2f} s, then {statistics.median(times[1:]) * 1000:.1f} ms" if times else ""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{title}: open {ready - start:.2f} s{calls}, peak {peak} MB", flush=True)


def run(*case):
    asyncio.run(measure(*case))


def main():
    # A new process for each step, so that peak memory is the source's own.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        for make, usual in [(mcp, 500), (openapi, 450), (openapi_yaml, 450), (docs, 1000), (sql, 1000)]:
            for count in (usual, 10 * usual):
                with tempfile.TemporaryDirectory() as folder:
                    pool.apply(run, (Path(folder), *make(Path(folder), count)))


if __name__ == "__main__":
    main()
