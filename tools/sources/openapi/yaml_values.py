"""Reads YAML 1.2 as the JSON that it stands for, which is how OpenAPI means it.

PyYAML's own loaders follow YAML 1.1, in which `on`, `no` and dates are not text, and take several times as long.
"""

import re
from typing import Any, BinaryIO

import yaml

_MOST_DEPTH = 200
_CONSTANTS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)


def load_yaml(file: BinaryIO) -> Any:
    """Keys are text, as in JSON. An alias shares its anchor's value, so none can multiply the file's size."""
    next_event = yaml.CBaseLoader(file).get_event
    anchors: dict[str, Any] = {}

    def value_of(event: Any, depth: int) -> Any:
        if depth > _MOST_DEPTH:
            raise _mistake(event, f"values are nested more than {_MOST_DEPTH} deep")
        value: Any
        if type(event) is yaml.ScalarEvent:
            value = event.value if event.style or event.tag == "tag:yaml.org,2002:str" else _unquoted(event.value)
        elif type(event) is yaml.MappingStartEvent:
            value = mapping(depth + 1)
        elif type(event) is yaml.SequenceStartEvent:
            value = []
            while type(item := next_event()) is not yaml.SequenceEndEvent:
                value.append(value_of(item, depth + 1))
        elif event.anchor in anchors:
            return anchors[event.anchor]
        else:
            raise _mistake(event, f"the alias *{event.anchor} has no finished anchor above it")
        if event.anchor:
            anchors[event.anchor] = value
        return value

    def mapping(depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while type(event := next_event()) is not yaml.MappingEndEvent:
            key = event.value if type(event) is yaml.ScalarEvent and not event.anchor else str(value_of(event, depth))
            if key in own:
                raise _mistake(event, f'"{key}" is set twice')
            own[key] = value_of(next_event(), depth)
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            own = other | own
        return own

    next_event()
    if type(next_event()) is yaml.StreamEndEvent:
        return None
    document = value_of(next_event(), 0)
    next_event()
    if type(event := next_event()) is not yaml.StreamEndEvent:
        raise _mistake(event, "a second document starts here")
    return document


def _unquoted(text: str) -> Any:
    if not (number := _NUMBER.fullmatch(text)):
        return _CONSTANTS.get(text, text)
    return int(text) if number["whole"] else int(text, 0) if number["based"] else float(text)


def _mistake(event: Any, reason: str) -> ValueError:
    return ValueError(f"on line {event.start_mark.line + 1}, {reason}")
