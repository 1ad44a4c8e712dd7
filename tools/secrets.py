"""Keeps secrets out of whatever a model, card, trace or log is given."""

import base64
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "[redacted]"
_TOKEN_START = "eyJhbGciOiJFZERTQSIs"  # {"alg":"EdDSA", in base64, with which every token that we sign begins.
_TOKEN = re.compile(rf"{_TOKEN_START}[\w.-]*", re.ASCII)
_SHORT = 8


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets if secret.strip() for form in _spellings(secret.strip())}
        self._long = sorted((form for form in forms if len(form) >= _SHORT), key=len, reverse=True)
        # A short secret turns up by chance inside other words, so it is masked only where it stands alone.
        short = "|".join(re.escape(form) for form in sorted(forms, key=len, reverse=True) if len(form) < _SHORT)
        self._short = re.compile(rf"(?<![A-Za-z0-9])(?:{short})(?![A-Za-z0-9])") if short else None

    def text(self, text: str) -> str:
        if _TOKEN_START in text:
            text = _TOKEN.sub(MASK, text)
        for secret in self._long:
            if secret in text:
                text = text.replace(secret, MASK)
        return self._short.sub(MASK, text) if self._short else text

    def value(self, value: Any) -> Any:
        """A copy of plain JSON, with keys and strings masked."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return value


def _spellings(secret: str) -> set[str]:
    """The ways in which an error message or an echoed request is likely to write it."""
    encoded = base64.b64encode(secret.encode()).decode().rstrip("=")
    return {secret, quote(secret), quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], encoded}
