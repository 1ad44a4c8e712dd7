"""`reach schema`."""

import json
from typing import Any

import click

VARIABLE = {"$ref": "#/$defs/Variable"}


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of reach.yml, for editors.

    `reach init` saves it as reach.schema.json. Save it again after an upgrade.
    """
    click.echo(schema_text(), nl=False)


def schema_text() -> str:
    from pydantic.json_schema import GenerateJsonSchema

    from agent_reach.bot.config import Config

    schema = Config.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for key, value in section.get("properties", {}).items():
            section["properties"][key] = _or_variable(value)
    schema["$defs"]["Variable"] = {"type": "string", "pattern": r"\$\{.+\}"}
    return json.dumps({"$schema": GenerateJsonSchema.schema_dialect, **schema}, indent=2) + "\n"


def _or_variable(value: dict[str, Any]) -> dict[str, Any]:
    """An editor sees `${NAME}` as text, also where a number, a switch or one of a few words is due."""
    notes = {key: value[key] for key in ("description", "default") if not isinstance(value.get(key), dict | None)}
    rules = {key: rule for key, rule in value.items() if key not in ("description", "default", "title")}
    choices = rules.get("anyOf", [rules])
    is_narrow = any(
        each.get("type") in ("integer", "number", "boolean") or each.keys() & {"enum", "const", "pattern"}
        for each in choices
    )
    return notes | ({"anyOf": [*choices, VARIABLE]} if is_narrow else rules)
