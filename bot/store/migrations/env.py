"""Alembic's entry point. `schema.migrate` supplies the connection and its transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="reach_schema")
context.run_migrations()
