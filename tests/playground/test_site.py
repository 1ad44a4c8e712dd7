import aiohttp
import pytest


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as http:
        yield http


@pytest.fixture
async def file_id(slack):
    with slack.unacknowledged():
        thread = await slack.staff.say("a", files={"页.html": b"<script>1</script>"})
    return thread.messages[0].data["files"][0]["id"]


async def test_every_address_wants_the_token_and_its_own_host_and_origin(slack, http, file_id):
    guessed = slack.page_url[:-3] + "/"
    assert (await http.get(slack.workspace.origin)).status == 401
    for path in ["", "main.js", "live", f"files/{file_id}"]:
        assert (await http.get(guessed + path)).status == 401
        assert (await http.get(slack.page_url + path, headers={"Host": "rebound.example"})).status == 403
        assert (await http.get(slack.page_url + path, headers={"Origin": "http://localhost:1"})).status == 403
    assert "default-src 'none'" in (await http.get(slack.page_url)).headers["Content-Security-Policy"]


async def test_a_file_that_is_no_picture_is_saved_rather_than_shown(slack, http, file_id):
    response = await http.get(f"{slack.page_url}files/{file_id}")
    assert (response.content_type, response.content_disposition.filename) == ("application/octet-stream", "页.html")


async def test_a_request_that_makes_no_sense_is_answered_and_the_page_goes_on(slack, http):
    async with http.ws_connect(slack.page_url + "live") as socket:
        await socket.receive_json()
        await socket.send_str("{")
        assert "didn't understand" in (await socket.receive_json())["error"]
        say = {"do": "say", "channel": "C0SHOP", "thread": None, "text": "a", "files": []}
        await socket.send_json({"id": 1, "user": "U0GUEST", **say})
        assert await socket.receive_json() == {"reply": 1, "error": "Guest is not in the channel C0SHOP."}
