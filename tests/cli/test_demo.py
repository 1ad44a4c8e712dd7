import shutil
import signal
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from agent_reach.bot.cli.demo_model import model_override
from agent_reach.bot.config import ConfigError, load_config
from agent_reach.bot.models.settings import SMALL_MODEL
from agent_reach.bot.testing.model import ScriptedModel
from tests.fakes.terminal import MODEL_VARIABLES, reach
from tests.playground.test_page import FLAGS

OWN = """
slack: {bot_token: "${UNSET}", app_token: "${UNSET}"}
database: sqlite:///production.db
sources: {desk: {python: desk.py}}
channels: {C0SHOP: {share: desk}}
roles: {agents: {members: ["group:S0REAL"], scopes: ["desk:*"]}}
"""
DESK = '''
from agent_reach.tools import tool

@tool.read
def count_tickets() -> str:
    """Use when someone asks how many tickets are open."""
    return "%s tickets"
'''


@asynccontextmanager
async def demo(folder):
    async with (
        ScriptedModel() as model,
        reach("demo", "--no-browser", cwd=folder, OPENAI_BASE_URL=model.url, REACH_MODEL="m") as terminal,
        async_playwright() as playwright,
    ):
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = await browser.new_page(reduced_motion="reduce")
        await page.goto((await terminal.prints(r"http://\S+"))[0])
        await terminal.prints("Tools loaded")
        yield page, model, terminal
        terminal.process.send_signal(signal.SIGINT)
        assert await terminal.ends() == 0
        assert "Traceback" not in "".join(terminal.lines)
        await browser.close()


@pytest.mark.browser
async def test_both_suggested_requests_work_for_whoever_is_selected_first(tmp_path):
    async with demo(tmp_path) as (page, model, _):
        thread = page.locator("#thread")
        model.will_call("get_stock", sku="SKU-10086")
        model.will_say("There are **86** in stock.")
        await page.get_by_role("button", name="How many SKU-10086 are in stock?").click()
        await expect(thread).to_contain_text("There are 86 in stock.")
        await expect(thread.locator("details")).to_contain_text("shop.get_stock")
        await expect(thread.get_by_text("SKU-10086").last).to_be_hidden()
        await thread.locator("summary").first.click()
        await expect(thread.get_by_text("SKU-10086").last).to_be_visible()
        await page.screenshot(path=tmp_path / "answer.png")

        model.will_call("update_order_status", order_id="SO20240101001", status="shipped")
        model.will_say("It is marked as shipped.")
        await page.get_by_role("button", name="Mark SO20240101001 as shipped").click()
        await expect(thread).to_contain_text("pending → shipped")
        await page.screenshot(path=tmp_path / "card.png")
        await thread.get_by_role("button", name="Approve").click()
        await expect(thread).to_contain_text("Done and verified")
        await expect(thread).to_contain_text("It is marked as shipped.")
        await page.screenshot(path=tmp_path / "receipt.png")
    assert {file.suffix for file in tmp_path.iterdir()} == {".png"}


@pytest.mark.browser
async def test_your_own_tools_are_reloaded_and_a_mistake_is_shown_on_the_page(tmp_path):
    (tmp_path / "reach.yml").write_text(OWN)
    (tmp_path / "desk.py").write_text(DESK % "seven")
    async with demo(tmp_path) as (page, _, terminal):
        (tmp_path / "desk.py").write_text("def broken(:")
        await expect(page.locator("#banner")).to_contain_text("desk.py:1")
        (tmp_path / "desk.py").write_text(DESK % "eight")
        await terminal.prints("Tools loaded")
        await expect(page.locator("#banner")).to_be_hidden()

        await page.locator("#people").get_by_role("button", name="agents S0REAL").click()
        await page.get_by_role("button", name="run desk.count_tickets").click()
        await expect(page.locator("#thread")).to_contain_text("eight tickets")
    assert {file.name for file in tmp_path.iterdir()} == {"reach.yml", "desk.py"}


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    for name in MODEL_VARIABLES:
        monkeypatch.delenv(name, raising=False)

    def choose(dotenv):
        (path := tmp_path / "reach.yml").write_text("model: {name: own, api_key: '${OWN_KEY}'}")
        (tmp_path / ".env").write_text(dotenv.replace(" ", "\n"))
        return load_config(path, model_override(path)).model.label

    return choose


@pytest.mark.parametrize(
    ("dotenv", "label"),
    [
        ("OWN_KEY=k OPENAI_API_KEY=k", "own"),
        ("REACH_MODEL=named OPENAI_API_KEY=k", "named"),
        ("REACH_MODEL=named OPENAI_BASE_URL=http://localhost:11434/v1", "named"),
        ("OPENAI_BASE_URL=https://api.openai.com/v1 OPENAI_API_KEY= REACH_MODEL=", SMALL_MODEL),
        ("", SMALL_MODEL),
    ],
)
def test_the_model_is_your_own_or_the_named_one_or_the_small_one(chosen, dotenv, label):
    assert chosen(dotenv) == label


@pytest.mark.parametrize(("given", "missing"), [("OPENAI_API_KEY", "REACH_MODEL"), ("REACH_MODEL", "OPENAI_API_KEY")])
def test_half_set_variables_are_explained(chosen, given, missing):
    with pytest.raises(ConfigError, match=f"You have set {given}. Set {missing}"):
        chosen(f"{given}=value")
