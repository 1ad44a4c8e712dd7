"""Carries events and clicks to the app, over the long connection or as signed and encrypted HTTP."""

import asyncio
import base64
import contextlib
import hashlib
import json
import secrets
import time

import aiohttp
from aiohttp import WSMsgType, web
from Crypto.Cipher import AES
from Crypto.Util.Padding import pad
from lark_channel.ws import client as sdk
from lark_channel.ws.pb.pbbp2_pb2 import Frame

from tests.fakes.feishu.posts import APP, TENANT

CLICK = "card.action.trigger"
CONTROL, DATA = 0, 1
CLIENT_CONFIG = {"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30, "PingInterval": 120}

if not sdk.loop.is_running():  # Importing the SDK outside a loop makes one, which nothing would close.
    sdk.loop.close()
    asyncio.set_event_loop(None)


class Delivery:
    """An event's future gives the app's answer, or None once Feishu has given up."""

    def __init__(self, stage):
        self.verification_token, self.encrypt_key = secrets.token_hex(16), secrets.token_hex(16)
        self.request_url = None
        self.ack_seconds = 3.0
        self.retry_delays = (15, 300, 3600, 21600)
        self.frame_bytes = 4096
        self.duplicates = 0
        self.sockets = []
        self._stage = stage
        self._silent = set()
        self._tickets = set()
        self._waiting = {}
        self._attempts = {}
        self._retry_now = asyncio.Event()
        self._http = None

    @property
    def connected(self):
        return bool(self.request_url) or any(socket not in self._silent for socket in self.sockets)

    @property
    def unacknowledged(self):
        return list(self._waiting.values())

    def envelope(self, kind, event):
        header = {"event_id": secrets.token_hex(16), "event_type": kind, "create_time": str(int(time.time() * 1000))}
        header |= {"token": self.verification_token, "app_id": APP, "tenant_key": TENANT}
        return {"schema": "2.0", "header": header, "event": event}

    def send(self, kind, event):
        """A duplicate has an `event_id` of its own."""
        copies = 2 if self.duplicates and kind != CLICK else 1
        self.duplicates -= copies - 1
        acks = []
        for envelope in (self.envelope(kind, event) for _ in range(copies)):
            acks.append(ack := asyncio.create_task(self._deliver(envelope)))
            self._waiting[ack] = envelope
            ack.add_done_callback(self._settled)
        return acks

    def redeliver(self):
        """Send every unacknowledged event again now, rather than when its retry is due."""
        due, self._retry_now = self._retry_now, asyncio.Event()
        due.set()

    def seal(self, envelope, *, stamp=None):
        """The body and headers of a webhook request."""
        cipher = AES.new(hashlib.sha256(self.encrypt_key.encode()).digest(), AES.MODE_CBC)
        secret = cipher.iv + cipher.encrypt(pad(json.dumps(envelope).encode(), AES.block_size))
        body = json.dumps({"encrypt": base64.b64encode(secret).decode()}).encode()
        stamp, nonce = str(stamp or int(time.time())), secrets.token_hex(8)
        signature = hashlib.sha256((stamp + nonce + self.encrypt_key).encode() + body).hexdigest()
        return body, {"X-Lark-Request-Timestamp": stamp, "X-Lark-Request-Nonce": nonce, "X-Lark-Signature": signature}

    def address(self, host):
        self._tickets.add(ticket := secrets.token_urlsafe())
        return {"URL": f"ws://{host}/ws/v2?device_id=1&service_id=2&ticket={ticket}", "ClientConfig": CLIENT_CONFIG}

    async def serve_socket(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False, compress=False, timeout=0.1)
        await socket.prepare(request)
        self.sockets.append(socket)
        self._stage.changed("link")
        self.redeliver()
        try:
            async for message in socket:
                if socket not in self._silent:
                    await self._hear(socket, message)
        except ConnectionError:
            pass
        finally:
            self.sockets.remove(socket)
            for via, answer in self._attempts.values():
                if via is socket and not answer.done():
                    answer.set_result(None)
            self._stage.changed("link")
        return socket

    def silence(self):
        self._silent.update(self.sockets)

    async def hang_up(self):
        for socket in list(self.sockets):
            await socket.close()

    async def close(self):
        for ack in self._waiting:
            ack.cancel()
        await asyncio.gather(*self._waiting, return_exceptions=True)
        await self.hang_up()
        if self._http:
            await self._http.close()

    def _settled(self, ack):
        del self._waiting[ack]
        self._stage.changed("link")

    async def _deliver(self, envelope):
        delays = () if envelope["header"]["event_type"] == CLICK else self.retry_delays
        for delay in (*delays, 0):
            due = self._retry_now
            with contextlib.suppress(TimeoutError, ConnectionError, aiohttp.ClientError):
                async with asyncio.timeout(self.ack_seconds):
                    if (answer := await (self._post if self.request_url else self._push)(envelope)) is not None:
                        return answer
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(due.wait(), delay)
        return None

    async def _post(self, envelope):
        body, headers = self.seal(envelope)
        self._http = self._http or aiohttp.ClientSession()
        async with self._http.post(self.request_url, data=body, headers=headers) as response:
            return await response.json() if response.status == 200 else None

    async def _push(self, envelope):
        if not self.sockets:
            return None
        socket, id, payload = self.sockets[-1], secrets.token_hex(8), json.dumps(envelope).encode()
        parts = [payload[start : start + self.frame_bytes] for start in range(0, len(payload), self.frame_bytes)]
        answer = asyncio.get_running_loop().create_future()
        self._attempts[id] = socket, answer
        try:
            for seq, part in enumerate(parts if socket not in self._silent else ()):
                headers = {"type": "event", "message_id": id, "trace_id": id, "sum": len(parts), "seq": seq}
                await socket.send_bytes(_frame(DATA, headers, part))
            return await answer
        finally:
            del self._attempts[id]

    async def _hear(self, socket, message):
        if message.type is WSMsgType.PING:
            await socket.pong(message.data)
        elif message.type is WSMsgType.BINARY:
            frame = Frame.FromString(message.data)
            headers = {header.key: header.value for header in frame.headers}
            if frame.method == CONTROL:
                await socket.send_bytes(_frame(CONTROL, {"type": "pong"}, json.dumps(CLIENT_CONFIG).encode()))
            elif (attempt := self._attempts.get(headers["message_id"])) and not attempt[1].done():
                ack = json.loads(frame.payload)
                answer = json.loads(base64.b64decode(ack.get("data", "")) or "{}")
                attempt[1].set_result(answer if ack["code"] == 200 else None)


def _frame(method, headers, payload):
    headers = [{"key": key, "value": str(value)} for key, value in headers.items()]
    return Frame(SeqID=0, LogID=0, service=2, method=method, headers=headers, payload=payload).SerializeToString()
