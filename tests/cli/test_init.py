import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from click.testing import CliRunner

from agent_reach.bot.cli import main

SEALED = """
import pytest

@pytest.fixture
def reach_config(tmp_path):
    (tmp_path / "reach.yml").write_text('''
model: {name: "${UNSET}"}
models: {big: {name: big, api_key: "${UNSET}"}}
agents: {named: {model: big}, own: {model: {name: own, fallback: {name: other}}}}
channels: {C0SHOP: {agent: named}, C0ALERTS: {agent: own}}
roles: {all: {members: member, scopes: "*"}}
database: postgresql://${UNSET}
''')
    return tmp_path / "reach.yml"

@pytest.mark.parametrize("channel", ["C0SHOP", "C0ALERTS"])
async def test_every_model_is_the_scripted_one(office, channel):
    office.model.will_say("Scripted.")
    await (await office.staff.mention("Hello", channel=channel)).answer("Scripted.")

async def test_a_wrong_scene_fails(office):
    assert await office.results() == ["something"]
"""


def init(folder):
    return CliRunner().invoke(main, ["init", str(folder)], catch_exceptions=False).output


def test_the_link_creates_the_app_of_the_manifest(tmp_path):
    link = urlsplit(init(tmp_path / "new" / "bot").split()[-1])
    manifest = yaml.safe_load((tmp_path / "new/bot/manifest.yml").read_bytes())
    assert yaml.safe_load(parse_qs(link.query)["manifest_yaml"][0]) == manifest


def test_nothing_is_overwritten_and_unignored_secrets_are_pointed_out(tmp_path):
    (tmp_path / "shop.py").write_text("mine")
    (tmp_path / ".gitignore").write_text("*.db")
    output = init(tmp_path)
    assert [(tmp_path / name).read_text() for name in ("shop.py", ".gitignore")] == ["mine", "*.db"]
    assert "out of git: .env *.db-*" in output
    assert "$schema=reach.schema.json" in (tmp_path / "reach.yml").read_text()


@pytest.mark.parametrize(
    ("options", "outcome"),
    [([], "1 failed, 5 passed"), (["-p", "pytest_asyncio.plugin", "--asyncio-mode=auto", "-k", "wrong"], "1 failed")],
    ids=["bare", "with pytest-asyncio"],
)
def test_scenes_run_in_a_new_project_with_no_set_up(tmp_path, options, outcome):
    init(tmp_path)
    (tmp_path / "test_sealed.py").write_text(SEALED)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "agent_reach.bot.testing.plugin"]
    run = subprocess.run([*command, *options, "--basetemp=tmp"], cwd=tmp_path, capture_output=True, text=True)
    assert "assert [] == ['something']" in run.stdout
    assert f"= {outcome}" in run.stdout, run.stdout
