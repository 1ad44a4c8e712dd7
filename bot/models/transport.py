"""Posts bytes through the `openai` SDK and yields the events that come back. Slow to import."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import cache, partial
from typing import Any
from urllib.parse import quote, urlencode

import httpx2
import openai

from agent_reach.bot.models.quirks import Failure
from agent_reach.bot.models.settings import ModelSettings

CONNECT_TIMEOUT = 5.0
MAX_STREAM_BYTES = 64 * 2**20


# Given these, the SDK need not copy its defaults or draw a key for each request.
_OPTIONS = openai.RequestOptions(params={}, headers={}, security={}, max_retries=0, timeout=None, idempotency_key="-")


class _Client(openai.AsyncOpenAI):
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        timeout = httpx2.Timeout(settings.timeout, connect=CONNECT_TIMEOUT)
        limits = httpx2.Limits(max_connections=0, keepalive_expiry=30)  # To aiohttp, 0 is no limit.
        super().__init__(
            api_key="unused",  # Given none, the SDK would take one from the environment.
            admin_api_key="",
            base_url=settings.base_url,
            max_retries=0,
            http_client=openai.DefaultAioHttpClient(limits=limits, follow_redirects=False),
        )
        headers = httpx2.Headers(_headers(settings))
        self._new_request = partial(httpx2.Request, "POST", headers=headers, extensions={"timeout": timeout.as_dict()})
        self._parsed = cache(httpx2.URL)

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The SDK's own include OPENAI_ORG_ID and OPENAI_CUSTOM_HEADERS, which are not meant for every host."""
        return {**_headers(self._settings)}

    def _build_request(self, options: Any, *, retries_taken: int = 0) -> httpx2.Request:
        """Requests differ only in their bodies. The SDK's own way works out the rest anew each time."""
        return self._new_request(self._parsed(options.url), content=options.content)


class Transport:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._client = _Client(settings)

    async def events(self, path: str, body: bytes) -> AsyncGenerator[list[bytes]]:
        """The data of server-sent events, in the batches in which they arrive. Raises `Failure` or `TimeoutError`."""
        url = _url(self._settings, path)
        try:
            response = await self._client.post(
                url, cast_to=httpx2.Response, content=body, options=_OPTIONS, stream=True
            )
        except openai.APIStatusError as error:
            raise Failure.reported(error.body, error.status_code, _retry_after(error.response.headers)) from None
        except openai.APIConnectionError as error:
            raise _lost(error.__cause__ or error) from None
        try:
            if "html" in response.headers.get("content-type", ""):
                raise Failure("this is a web page and not an API", 404)
            unread, size = bytearray(), 0
            async for block in response.aiter_bytes():
                if (size := size + len(block)) > MAX_STREAM_BYTES:
                    raise Failure(f"the reply is over {MAX_STREAM_BYTES >> 20} MB", 413)
                unread += block
                if b"\n" in block:
                    *lines, rest = bytes(unread).split(b"\n")
                    unread[:] = rest
                    yield [line[5:].strip() for line in lines if line.startswith(b"data:")]
            if unread.startswith(b"data:"):
                yield [bytes(unread[5:]).strip()]
        except httpx2.RequestError as error:
            raise _lost(error) from None
        finally:
            await response.aclose()

    async def close(self) -> None:
        await self._client.close()


def _headers(settings: ModelSettings) -> dict[str, str]:
    headers = {"Content-Type": "application/json", "Accept": "text/event-stream", "User-Agent": "agent-reach"}
    if settings.api_key:
        key = settings.api_key.get_secret_value()
        headers |= {"api-key": key} if settings.azure_api_version else {"Authorization": f"Bearer {key}"}
    return headers


def _url(settings: ModelSettings, path: str) -> str:
    if not settings.azure_api_version:
        return f"{settings.base_url}/{path}"
    deployment = "" if path == "responses" else f"deployments/{quote(settings.name, safe='')}/"
    query = urlencode({"api-version": settings.azure_api_version})
    return f"{settings.base_url.removesuffix('/openai')}/openai/{deployment}{path}?{query}"


def _lost(error: BaseException) -> Exception:
    if isinstance(error, httpx2.ReadTimeout):
        return TimeoutError()
    return Failure(f"the connection failed: {error or type(error).__name__}")


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    return None
