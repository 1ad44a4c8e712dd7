"""Writes reach.schema.json and docs/reference.md from the code. `make docs` runs it."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from agent_reach.bot.cli import COMMANDS, main
from agent_reach.bot.cli.schema import VARIABLE, schema_text

ROOT = Path(__file__).parents[1]
Json = dict[str, Any]

OPENING = """\
# Reference

<!-- Generated from the code by `make docs`. -->

## Commands

A command exits with 0 when it succeeds, 1 when it fails, 2 when it is used wrongly, and 130 when it is interrupted.
`explain` and `eval` give 3 for a verdict of no. For `demo` and `run`, Ctrl-C is the usual end and gives 0.
`reach --version` prints the version.

For completion, add one line to your shell's start-up file:

```sh
eval "$(_REACH_COMPLETE=bash_source reach)"   # ~/.bashrc
eval "$(_REACH_COMPLETE=zsh_source reach)"    # ~/.zshrc
_REACH_COMPLETE=fish_source reach | source    # ~/.config/fish/config.fish
```
"""
CONFIGURATION = """\
## reach.yml

`${NAME}` and `${NAME:-default}` read the environment, or a `.env` beside the file. Paths are relative to the file.
"""
_KINDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "mapping"}


def generated() -> dict[Path, str]:
    schema = schema_text()
    parts = [OPENING, *_commands(), CONFIGURATION, *_Keys(json.loads(schema)).sections()]
    return {ROOT / "reach.schema.json": schema, ROOT / "docs/reference.md": "\n".join(parts)}


def _commands() -> Iterator[str]:
    root = click.Context(main, info_name="reach", terminal_width=110)
    for name in COMMANDS:
        command = main.get_command(root, name)
        assert command is not None
        context = click.Context(command, root, name, help_option_names=[])
        yield f"### reach {name}\n\n```text\n{command.get_help(context)}\n```\n"


class _Keys:
    """A table for each section, under the first place at which it can appear."""

    def __init__(self, schema: Json) -> None:
        self._definitions = schema["$defs"]
        self._places: dict[str, str] = {}
        self._waiting = [("", schema)]

    def sections(self) -> Iterator[str]:
        while self._waiting:
            place, section = self._waiting.pop(0)
            rows = [self._row(place, key, section) for key in section["properties"]]
            heading = f"### {place}\n\n" if place else ""
            yield f"{heading}| Key | Value | Default | Meaning |\n|---|---|---|---|\n{''.join(rows)}"

    def _row(self, place: str, key: str, section: Json) -> str:
        value = section["properties"][key]
        default = value.get("default")
        shown = "" if default in (None, "", []) or isinstance(default, dict) else f"`{json.dumps(default)}`"
        cells = (
            f"`{key}`",
            self._kind(value, f"{place}.{key}".lstrip(".")),
            "required" if key in section.get("required", ()) else shown,
            inspect.cleandoc(value.get("description", "")).replace("\n", " ").replace("*", "\\*"),
        )
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    def _kind(self, value: Json, place: str) -> str:
        match value:
            case {"anyOf": choices} | {"oneOf": choices}:
                kept = [each for each in choices if each not in (VARIABLE, {"type": "null"})]
                return " or ".join(self._kind(each, place) for each in kept)
            case {"$ref": reference} if "properties" in (section := self._definitions[reference.split("/")[-1]]):
                if reference not in self._places:
                    self._places[reference] = place
                    self._waiting.append((place, section))
                first = self._places[reference]
                return f"[section](#{''.join(c for c in first.lower() if c.isalnum() or c == '_')})"
            case {"enum": words}:
                return " or ".join(f"`{word}`" for word in words)
            case {"const": word}:
                return f"`{word}`"
            case {"items": items}:
                return f"list of {self._kind(items, f'{place}[]')}"
            case {"additionalProperties": dict(values)}:
                return f"name → {self._kind(values, f'{place}.NAME')}"
            case {"type": str(kind)}:
                return _KINDS.get(kind, kind)
        return "anything"


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
