"""What the bot stores. Each record is kept as JSON, so a new field needs a default and a changed one a migration."""

import secrets


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(8)}"
