"""The database of a configuration, for commands that need nothing else from it."""

from pathlib import Path

from agent_reach.bot.config import Config, load_config


def database_url(config_path: Path) -> str:
    """No other section is read, so none of their tokens need be set."""
    return load_config(config_path, ignore=Config.model_fields.keys() - {"database"}).database
