"""The language in which the bot speaks for itself."""

import gettext
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

_locale = ContextVar("locale", default="en")


@contextmanager
def speaking(locale: str) -> Iterator[None]:
    token = _locale.set(locale)
    try:
        yield
    finally:
        _locale.reset(token)


def _(message: str, **values: object) -> str:
    """Translate a message and fill in its `{names}`."""
    return _translations(_locale.get()).gettext(message).format(**values)


@cache
def _translations(locale: str) -> gettext.NullTranslations:
    return gettext.translation("reach", Path(__file__).with_name("locale"), [locale.replace("-", "_")], fallback=True)
