"""`reach check`."""

import asyncio
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from agent_reach.bot.cli.options import config_option

_COLOURS = {"ok": "green", "advice": "yellow", "error": "red"}


@click.command("check")
@config_option
@click.option("--json", "as_lines", is_flag=True, help="Print each finding as a line of JSON.")
def command(config_path: Path, as_lines: bool) -> None:
    """Find what is wrong with the set-up, and how to mend it.

    Tries the configuration, sources, rules, chat tokens and database, and asks each model for one call of a made-up
    tool. None of your tools is run. Exits with 1 if there is an error; advice alone doesn't fail.
    """
    from agent_reach.bot.operations.checking import check
    from agent_reach.bot.operations.printing import as_json, one_line

    with redirect_stdout(sys.stderr):
        report = asyncio.run(check(config_path))
    for part, findings in report.items():
        if not as_lines:
            click.secho(part, bold=True)
        for finding in findings:
            if as_lines:
                click.echo(as_json({"part": part, "level": finding.level, "text": finding.text}))
            else:
                level = click.style(f"{finding.level:<6}", fg=_COLOURS[finding.level])
                click.echo(f"  {level}  " + f"\n{'':10}".join(map(one_line, finding.text.splitlines())))
    levels = [finding.level for findings in report.values() for finding in findings]
    if not as_lines:
        click.echo(f"\nErrors: {levels.count('error')}. Advice: {levels.count('advice')}.")
    if "error" in levels:
        raise SystemExit(1)
