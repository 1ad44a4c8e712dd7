import os
from datetime import timedelta

import pytest

from agent_reach.bot.config import Config, ConfigError, load_config
from agent_reach.tools.catalogue import Catalogue
from agent_reach.tools.sources.source import SourceError


@pytest.fixture
def load(tmp_path):
    def load(text, env="", **options):
        (tmp_path / "reach.yml").write_bytes(text.encode())
        (tmp_path / ".env").write_bytes(env.encode())
        return load_config(tmp_path / "reach.yml", **options)

    return load


def mistakes(load, text, env=""):
    with pytest.raises(ConfigError) as error:
        load(text, env)
    return error.value.mistakes


def test_an_empty_file_gives_the_defaults(load, tmp_path):
    config = load("rules:\n")
    assert config.database == f"sqlite:///{tmp_path / 'reach.db'}"
    assert (config.listen.host, config.listen.port, config.folder) == ("127.0.0.1", 3000, tmp_path)
    assert config.limits.approval_expires == timedelta(hours=24)


def test_a_file_saved_on_windows_is_read_and_located(load):
    config = load("\ufeffrules:\r\n  - tool: ${T1}\r\n    allow: always\r\n", "\ufeffT1=a.b\r\n")
    assert config.rules[0].tool == ["a.b"]
    assert config.locate("rules", 0, "allow") == "reach.yml:3"


def test_every_mistake_is_reported_at_once(load):
    text = """roles:
  support: {membres: [member]}
rules:
  - {tool: a.b, approval: {by: suport}}
instructions: ${NO_1}
"""
    assert mistakes(load, text) == [
        'reach.yml:2: roles.support has no key "membres". Did you mean "members"?',
        'reach.yml:4: rules[0].approval.by: role "suport" is not defined. Did you mean "support"?',
        "reach.yml:5: NO_1 is not set. Set it in the environment, or in .env beside this file.",
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("rules:\n- tool: a\n  deny: x\n  when: ! args.x", ":4: a value that starts with !"),
        ('rules:\n- tool: a\n  deny: x\n  when: !args.x.startsWith("a")', ":4: a value that starts with !"),
        ("rules:\n- tool: a\n  allow: always\n  when:\n", ":4: a value is missing"),
        ("rules: [{tool: a, deny: x, allow: always}]", "exactly one"),
        ("listen: 1\nlisten: 2", ':2: "listen" is already set on line 1'),
        ("roles:\n\ta: {}", ":2: YAML can't be indented with tabs"),
        ("instructions: “Be brief”", "curly quotes"),
        ('user_attributes: "C:\\new\\tools.py:f"', "backslash"),
        ('user_attributes: "C:\\Users\\a.py:f"', "backslash"),
        ("limits: {approval_expires: 24}", "bare number"),
        ("retention: {results: 6m}", "minutes"),
        ("roles: {a: {scopes: [*]}}", "needs quotes"),
        ("roles: {a: {members: [admins]}}", 'Did you mean "admin"?'),
        ("agents: {a: {model: small}}", 'model "small" is not defined'),
        ("agents: {a: {model: {nmae: x}}}", 'Did you mean "name"?'),
        ("sources: {a: {python: a.py, settings: {dry_run: no}}}", "text or a switch"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "aliases repeat"),
        ("a: " + "[" * 50 + "]" * 50, "nested"),
        ("model:\n  name:\xa0a\n  api_key: b", ":2: the space after this colon"),
        ("model:\n  name:a\n  api_key: b", ":2: write `key: value`"),
        ("```yaml\nlisten: 1\n```", ":1: this line is a Markdown code fence"),
        ("sources: {reach: {python: a.py}}", "built-in"),
        ("- a", "the file should be keys and values"),
    ],
)
def test_a_mistake_says_why(load, text, says):
    assert says in "\n".join(mistakes(load, text))


def test_values_are_read_as_their_field_means_them(load):
    config = load(
        "model: {name: 4.10}\ninstructions: no\nsources: {a: {python: a.py, internal: yes, settings: {z: 007}}}"
    )
    assert (config.model.name, config.instructions) == ("4.10", "no")
    assert (config.sources["a"].internal, config.sources["a"].settings) == (True, {"z": "007"})


def test_variables_stay_values_and_the_environment_wins(load, monkeypatch):
    monkeypatch.setenv("ONE_1", "x\nlisten: 1")
    config = load("instructions: ${ONE_1} ${TWO_2} ${THREE_3:-c} $${X}", "ONE_1=a\nTWO_2=b")
    assert (config.instructions, config.listen.port) == ("x\nlisten: 1 b c ${X}", 3000)
    assert "TWO_2" not in os.environ


def test_replaced_and_ignored_keys_need_no_variables(load):
    config = load("model: ${NO_1}\nslack: ${NO_2}", overrides={"model": {"name": "m"}}, ignore=["slack"])
    assert (config.model.name, config.slack) == ("m", None)


def test_secrets_are_told_from_ordinary_values(load):
    config = load(
        """
model: {name: "${MODEL_1}", api_key: sk-one}
database: postgresql://me:p%40ss@host/db
sources:
  a: {mcp: {command: [x, --token, flag-two], env: {A_TOKEN: env-three, LOG: info}}}
  b: {python: b.py, settings: {sort_key: name, max_tokens: 4000, other: "${MY_SECRET}"}}
""",
        "MODEL_1=large\nMY_SECRET=var-four",
    )
    assert config.secrets == {"sk-one", "p%40ss", "p@ss", "flag-two", "env-three", "var-four"}


@pytest.mark.parametrize(
    "text", ["model: {api_key:sk-hush}", 'model: {api_key: "sk-hush}', "agents: {a: {model: '${K_1}'}}", "a: *sk-hush"]
)
def test_no_mistake_shows_a_secret(load, text):
    assert "hush" not in str(mistakes(load, text, "K_1=sk-hush"))


def test_the_schema_describes_every_key():
    schema = Config.model_json_schema()
    sections = [schema, *(schema["$defs"][name] for name in ("SourceSettings", "Override", "McpSettings", "Isolation"))]
    assert all(key["description"] for section in sections for key in section["properties"].values())


def test_printing_the_configuration_shows_no_secret(load):
    config = load("""
sources:
  a: {mcp: {command: [x, --key, hush], env: {A: hush}}, settings: {b: hush}}
  b: {mcp: {url: "https://example.com/hush", headers: {A: hush}}}
  c: {sql: "postgresql://me:hush@host/db", tables: [a]}
  d: {openapi: a.yml, token: hush, headers: {A: hush}, base_url: "https://me:hush@example.com"}
""")
    assert "hush" not in f"{config} {config!r}"


async def test_every_mistake_in_overrides_has_its_line(load, tmp_path):
    (tmp_path / "shop.py").write_text("from agent_reach.tools import tool\n@tool.write\ndef ship(): ...")
    config = load("sources:\n a:\n  python: shop.py\n  overrides:\n   ship:\n    cache: 5\n   shp: {timeout: 1}")
    with pytest.raises(SourceError) as error:
        await Catalogue(config.sources, config.folder, config.locate).open()
    assert str(error.value).splitlines() == [
        "reach.yml:6: a.ship is a write, so it cannot have `cache`.",
        'reach.yml:7: a has no tool "shp" to override. Did you mean "ship"?',
    ]
