"""An MCP server on stdio that speaks the old protocol and lists whatever a JSON file holds, however malformed.

A call is answered with its `reply` argument. `then` may be `die` or `announce`.
"""

import json
import os
import sys
from functools import lru_cache
from pathlib import Path

PAGE = 50
parsed = lru_cache(1)(json.loads)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(method, params, listing):
    match method:
        case "initialize":
            info = {"name": "fake", "version": "1"}
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": info,
            }
        case "tools/list":
            tools, start = parsed(listing.read_bytes()), int(params.get("cursor", 0))
            more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(tools) else {}
            return {"tools": tools[start : start + PAGE], **more}
        case "tools/call":
            arguments = params.get("arguments", {})
            with listing.with_suffix(".calls").open("a") as calls:
                print(params["name"], file=calls)
            if arguments.get("then") == "die":
                os._exit(1)
            if arguments.get("then") == "announce":
                send(method="notifications/tools/list_changed")
            text = json.dumps({"pid": os.getpid(), "environment": sorted(os.environ)})
            return arguments.get("reply") or {"content": [{"type": "text", "text": text}]}


def main(listing):
    if not listing.exists():
        return
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        if result := answer(request["method"], request.get("params") or {}, listing):
            send(id=request["id"], result=result)
        else:
            send(id=request["id"], error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
