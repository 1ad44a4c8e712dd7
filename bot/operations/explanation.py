"""The answer of `reach explain`, and how it reads in a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agent_reach.bot.operations.printing import as_json, one_line
from agent_reach.tools.tool import Arguments


@dataclass(frozen=True, slots=True)
class Reading:
    """How one rule bears on the call."""

    where: str
    effect: str
    when: str | None
    matched: bool | None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    outcome: Literal["run", "ask", "deny"]
    reason: str
    tool: str
    scope: str
    person: str
    roles: Sequence[str]
    granted_by: Mapping[str, str]
    """Each role that has the tool's scope, held or not, with its file and line."""
    arguments: Arguments
    origins: Mapping[str, str]
    tainted: bool
    facts: Mapping[str, Any]
    rules: Sequence[Reading]
    audience: str | None


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    verb = {"run": "runs", "ask": "asks first", "deny": "is refused"}[explanation.outcome]
    yield one_line(f"{explanation.tool} {verb}. {explanation.reason}")
    yield ""
    for label, text in _details(explanation):
        yield f"{label:<10} {one_line(text)}"


def _details(it: Explanation) -> Iterator[tuple[str, str]]:
    yield "Person", f"{it.person}, with roles: {', '.join(it.roles) or 'none'}"
    givers = {name: f"{name} ({where})" for name, where in it.granted_by.items()}
    if held := [givers[name] for name in it.roles if name in givers]:
        yield "Scope", f"{it.scope}, from {', '.join(held)}"
    else:
        yield "Scope", f"{it.scope}, which none of those has. Roles that do: {', '.join(givers.values()) or 'none'}"
        return
    for name, value in it.arguments.items():
        yield "Argument", f"{name} = {as_json(value)}, from the {it.origins[name]}"
    for name, value in it.facts.items():
        yield "Fact", f"{name} = {as_json(value)}"
    yield "Session", "holds untrusted text" if it.tainted else "holds no untrusted text"
    for rule in it.rules:
        state = f"can't be evaluated ({rule.error})" if rule.error else "matches" if rule.matched else "doesn't match"
        yield (
            "Rule",
            f"{rule.where} {state}: {rule.effect}" + (f" when {' '.join(rule.when.split())}" if rule.when else ""),
        )
    if not it.rules:
        yield "Rule", "none covers this tool"
    if it.audience:
        yield "Audience", it.audience
