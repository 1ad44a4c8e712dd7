"""The `feishu:` key of reach.yml."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator


class FeishuSettings(BaseModel):
    """Events come over a long connection, or to /feishu/events if both of the webhook's secrets are given."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, hide_input_in_errors=True, str_strip_whitespace=True
    )

    app_id: str = Field(min_length=1)
    """The App ID, from the developer console."""
    app_secret: SecretStr = Field(min_length=1)
    """The App Secret."""
    verification_token: SecretStr | None = None
    """For events over HTTP at /feishu/events, together with `encrypt_key`."""
    encrypt_key: SecretStr | None = None
    """For events over HTTP. Without these two, a long connection is used."""
    api_url: str = Field(default="https://open.feishu.cn", pattern=r"^https?://\S+$")
    """For Lark, https://open.larksuite.com."""
    locale: str | None = None
    """For people who haven't written to the bot yet. By default zh_CN on Feishu and en_US on Lark."""
    timezone: str | None = None
    """For people whose profile has none. By default Asia/Shanghai on Feishu and UTC on Lark."""

    @model_validator(mode="after")
    def _webhook_has_both_secrets(self) -> Self:
        if bool(self.verification_token) != bool(self.encrypt_key):
            raise ValueError(
                "a webhook needs both verification_token and encrypt_key, since Feishu signs nothing without the key. "
                "Give both, or neither to use a long connection"
            )
        return self
