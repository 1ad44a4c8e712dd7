"""The value of one key under `sources:` in `reach.yml`."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

KINDS = ("python", "mcp", "openapi", "sql", "docs", "web")
_ONLY_FOR = {
    "isolate": ("python",),
    "read": ("mcp", "openapi"),
    "trust_annotations": ("mcp",),
    **dict.fromkeys(("base_url", "token", "headers", "operations", "exclude"), ("openapi",)),
    **dict.fromkeys(("tables", "max_rows"), ("sql",)),
}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Override(_Strict):
    """Changes to one tool. A hook names a function, as in `checks.py:issue_exists`."""

    description: str | None = None
    keep: tuple[str, ...] | None = None
    resource: str | None = None
    timeout: PositiveFloat | None = None
    hosts: tuple[str, ...] | None = None
    idempotent: bool | None = None
    private: bool | None = None
    cache: NonNegativeFloat | None = None

    facts: str | None = None
    preview: str | None = None
    verify: str | None = None
    undo: str | None = None
    check: str | None = None


class Isolation(_Strict):
    memory_mb: PositiveInt = 1024
    cpu_seconds: PositiveInt = 30


class McpSettings(_Strict):
    command: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        return self


class SourceSettings(_Strict):
    python: str | None = None
    mcp: McpSettings | None = None
    openapi: str | None = None
    sql: str | None = None
    docs: str | None = None
    web: tuple[str, ...] | None = None
    """The hosts whose pages may be fetched."""

    settings: dict[str, Any] = {}
    """Handed to tools and hooks as `ctx.settings`."""
    hosts: tuple[str, ...] = ()
    """What `ctx.http` may reach from each tool of this source, besides the tool's own hosts."""
    internal: bool = False
    trusted: bool = False
    auth: Literal["identity"] | None = None
    overrides: dict[str, Override] = {}
    summarise_with: str | None = None
    """The name of a model under `models:`."""

    isolate: bool | Isolation = False
    read: tuple[str, ...] = ()
    trust_annotations: bool = False
    base_url: str | None = None
    token: str | None = None
    """For OpenAPI, sent as `Authorization: Bearer`."""
    headers: dict[str, str] = {}
    operations: tuple[str, ...] = ("*",)
    """Patterns for the OpenAPI operations to offer: a tool's name, an operationId, or `tag:NAME`."""
    exclude: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    max_rows: PositiveInt = 10_000

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"a source needs exactly one of {', '.join(KINDS)}")
        for option, kinds in _ONLY_FOR.items():
            if self.kind not in kinds and getattr(self, option) != type(self).model_fields[option].default:
                raise ValueError(f"`{option}` is for {' and '.join(kinds)} sources only")
        if self.sql is not None and not self.tables:
            raise ValueError("list the tables that may be read, as in `tables: [orders, stock]`")
        if self.web == ():
            raise ValueError("list the hosts whose pages may be fetched, as in `web: [docs.example.com]`")
        if self.auth and self.token:
            raise ValueError("give either `token` or `auth: identity`, since both are sent as Authorization")
        if self.auth and self.mcp and self.mcp.command:
            raise ValueError("`auth: identity` needs an MCP server with a `url`, since stdio carries no headers")
        return self
