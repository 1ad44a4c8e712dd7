"""Files, in and out."""

import asyncio
from contextlib import suppress

from aiohttp import ClientResponse
from yarl import URL

from agent_reach.bot.chat.events import Attachment, Place
from agent_reach.bot.chat.platform import Refused, TryLater
from agent_reach.bot.chat.slack.api import Api, Json, in_transit

_FILE_HOSTS = ("files.slack.com", "files.slack-gov.com")


async def described(api: Api, files: list[Json]) -> list[Json]:
    """An event from a Slack Connect channel gives only the id of each file."""

    async def describe(file: Json) -> Json:
        if file.get("file_access") == "check_file_info":
            with suppress(Refused):
                return dict((await api.call("files.info", file=file["id"]))["file"])
        return file

    return await asyncio.gather(*map(describe, files))


async def download(api: Api, attachment: Attachment, max_bytes: int) -> bytes:
    too_large = Refused(f"{attachment.name} is larger than {max_bytes:,} bytes")
    if (attachment.size or 0) > max_bytes:
        raise too_large
    if not _is_slack(attachment.handle, api.settings.api_url):
        raise Refused(f"{attachment.name} is not stored in Slack")
    headers = {"Authorization": f"Bearer {api.settings.bot_token.get_secret_value()}"}
    content = bytearray()
    with in_transit("download"):
        async with api.session.get(attachment.handle, headers=headers, allow_redirects=False) as response:
            _require_success("download", response)
            if response.content_type == "text/html" and not attachment.name.lower().endswith((".html", ".htm")):
                raise Refused("download: Slack sent its sign-in page, so the app may lack files:read")
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > max_bytes:
                    raise too_large
    return bytes(content)


async def upload(api: Api, place: Place, name: str, content: bytes) -> None:
    slot = await api.call("files.getUploadURLExternal", filename=name, length=len(content))
    with in_transit("upload"):
        async with api.session.post(slot["upload_url"], data=content) as response:
            _require_success("upload", response)
    files = [{"id": slot["file_id"], "title": name}]
    await api.call("files.completeUploadExternal", files=files, channel_id=place.channel, thread_ts=place.thread)


def _is_slack(address: str, api_url: str) -> bool:
    """A file shared from another service has that service's address, which must never see the token."""
    try:
        url = URL(address)
        return (url.scheme == "https" and url.host in _FILE_HOSTS) or url.origin() == URL(api_url).origin()
    except ValueError:
        return False


def _require_success(what: str, response: ClientResponse) -> None:
    if response.status != 200:
        passing = response.status == 429 or response.status >= 500
        raise (TryLater if passing else Refused)(f"{what}: HTTP {response.status}")
