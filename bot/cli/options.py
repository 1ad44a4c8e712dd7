"""What every command shares: `--config`, and how a failure ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

INTERRUPTED = 130
"""What shells report for a program that Ctrl-C ended."""


def _existing(context: click.Context, option: click.Parameter, path: Path) -> Path:
    if not path.is_file() and not context.resilient_parsing:
        raise click.ClickException(
            f"There is no file {path}. Name yours with --config, or write one with `reach init`."
        )
    return path


config_option = click.option(
    "--config",
    "-c",
    "config_path",
    type=click.Path(path_type=Path),
    default="reach.yml",
    show_default=True,
    callback=_existing,
    help="The configuration file.",
)


@contextmanager
def plain_failures() -> Iterator[None]:
    """End with a message and no traceback if the cause is the user's to mend. `reach` runs every command in this."""
    try:
        yield
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        raise SystemExit(INTERRUPTED) from None
    except (click.ClickException, click.exceptions.Exit, click.Abort):
        raise
    except Exception as error:
        if (message := explanation(error)) is None:
            raise
        click.echo(message, err=True)
        raise SystemExit(1) from None


def explanation(error: BaseException) -> str | None:
    """What to tell the user, or None if the error is a fault of ours and deserves its traceback."""
    from agent_reach.bot.chat.platform import PlatformError
    from agent_reach.bot.mistakes import ConfigError
    from agent_reach.bot.models.model import ModelUnavailable
    from agent_reach.bot.store.database import StoreUnavailable
    from agent_reach.bot.store.schema import StoreError
    from agent_reach.tools.extras import MissingExtra
    from agent_reach.tools.sources.source import SourceError

    match error:
        case ConfigError() | SourceError() | MissingExtra():
            return str(error)
        case StoreError() | StoreUnavailable() | PlatformError() | ModelUnavailable():
            return str(error)
        case OSError(filename=str(path), strerror=str(reason)):
            return f"{path}: {reason}."
    return None
