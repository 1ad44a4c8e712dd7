import subprocess
import sys

import pytest
from click.testing import CliRunner

from agent_reach.bot.cli import COMMANDS, main
from agent_reach.bot.cli.failures import plain_failures
from agent_reach.tools.extras import require


@pytest.mark.parametrize(
    "script",
    [
        "from agent_reach.bot.cli import main; main(['--help'], standalone_mode=False)",
        "import agent_reach.bot.testing.plugin",
    ],
)
def test_neither_help_nor_the_pytest_plugin_imports_the_bot(script):
    printed = subprocess.check_output([sys.executable, "-c", f"{script}; import sys; print(*sys.modules)"], text=True)
    assert not {"pydantic", "aiohttp", "sqlalchemy"} & set(printed.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_loads(name):
    result = CliRunner().invoke(main, [name, "--help"])
    assert (result.exit_code, result.output.split()[:3]) == (0, ["Usage:", "reach", name])


def test_a_misspelt_command_gets_a_suggestion():
    result = CliRunner().invoke(main, ["chek"])
    assert result.exit_code == 2
    assert 'Did you mean "check"?' in result.stderr


@pytest.mark.parametrize(("typed", "offered"), [("reach de", "demo"), ("reach run --c", "--config")])
def test_commands_and_options_are_completed(typed, offered):
    shell = {"_REACH_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert CliRunner().invoke(main, env=shell).output == f"plain,{offered}\n"


def test_a_mistake_ends_with_its_message_and_no_traceback(tmp_path):
    (tmp_path / "reach.yml").write_text("sorces: {}")
    result = CliRunner().invoke(main, ["run", "--config", tmp_path / "reach.yml"], catch_exceptions=False)
    assert result.exit_code == 1
    assert result.stderr == 'reach.yml:1: the file has no key "sorces". Did you mean "sources"?\n'


def test_a_missing_configuration_points_to_init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["run"], catch_exceptions=False)
    assert result.exit_code == 1
    assert "reach init" in result.stderr


def test_an_interruption_is_no_success_and_our_own_fault_keeps_its_traceback():
    with pytest.raises(SystemExit, match="130"), plain_failures():
        raise KeyboardInterrupt
    with pytest.raises(ZeroDivisionError), plain_failures():
        raise ZeroDivisionError


def test_a_missing_extra_is_named_with_the_command_that_installs_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(SystemExit, match="1"), plain_failures():
        require("charts")
    message = capsys.readouterr().err
    assert "pip install" in message
    assert "[charts]" in message
