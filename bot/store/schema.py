"""Bringing a database to the newest schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Engine, text
from sqlalchemy.exc import DatabaseError

MIGRATIONS = Path(__file__).with_name("migrations")

# Held to the end of the transaction, so that replicas which start together migrate once.
_LOCK = {"postgresql": "SELECT pg_advisory_xact_lock(hashtext('reach schema'))", "sqlite": "BEGIN IMMEDIATE"}


class StoreError(Exception):
    """The store can't be opened. The message says what to do."""


def migrate(engine: Engine, revision: str = "head") -> None:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with engine.begin() as connection:
            connection.execute(text(_LOCK[engine.dialect.name]))
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
    except DatabaseError as error:
        raise StoreError(f"The database at {engine.url} can't be opened: {error.orig}") from error
    except CommandError as error:
        raise too_new(engine) from error


def too_new(engine: Engine) -> StoreError:
    return StoreError(f"The database at {engine.url} was written by a newer release. Upgrade this one.")
