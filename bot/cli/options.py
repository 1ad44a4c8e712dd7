"""The `--config` option, which most commands share."""

from pathlib import Path

import click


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
