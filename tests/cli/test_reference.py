import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from agent_reach.bot.cli.init import STARTER
from agent_reach.bot.cli.schema import schema_text
from docs.generate import generated


def test_the_schema_and_the_reference_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "Run `make docs`."


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        pytest.param((STARTER / "reach.yml").read_text(), True, id="starter"),
        ("limits: {calls_per_turn: '${CALLS}', approval_expires: 2h}\nlisten: 3000", True),
        ("roles: {staff: {members: member, scopes: '*'}}", True),
        ("limits: {calls_per_turn: many}", False),
        ("sorces: {}", False),
    ],
)
def test_an_editor_accepts_what_the_bot_accepts(text, accepted):
    assert Draft202012Validator(json.loads(schema_text())).is_valid(yaml.safe_load(text)) == accepted
