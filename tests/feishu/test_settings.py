from agent_reach.bot.chat.feishu.settings import FeishuSettings
from agent_reach.bot.chat.proxy import proxy_for


def test_spaces_pasted_with_a_secret_are_dropped():
    settings = FeishuSettings(app_id=" cli_a ", app_secret="secret\n")
    assert (settings.app_id, settings.app_secret.get_secret_value()) == ("cli_a", "secret")


def test_the_proxy_is_used_except_for_loopback_and_no_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.example:3128")
    monkeypatch.setenv("no_proxy", "lark.example")
    urls = ["https://feishu.example", "https://lark.example", "http://127.0.0.1:9"]
    assert list(map(proxy_for, urls)) == ["http://proxy.example:3128", None, None]
