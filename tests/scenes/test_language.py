"""What the bot itself says follows each person's locale."""

import ast
import re
from pathlib import Path

import polib
import pytest

BOT = Path(__file__).parents[2] / "bot"


def test_the_chinese_catalogue_has_exactly_the_messages_in_the_source_with_their_placeholders():
    nodes = (node for path in BOT.rglob("*.py") for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    used = {node.args[0].value for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "_"}
    translated = {entry.msgid: entry.msgstr for entry in polib.pofile(str(BOT / "locale/zh.po")).translated_entries()}
    assert translated.keys() == used
    for english, chinese in translated.items():
        assert sorted(re.findall(r"{\w+}", chinese)) == sorted(re.findall(r"{\w+}", english))


@pytest.mark.only("slack")
async def test_each_person_reads_cards_and_replies_in_their_own_language(open_lab, lab):
    office = await open_lab(rules=[{"tool": "lab.set_value", "approval": {"by": "managers"}}])
    await office.chat.change(office.support, locale="zh-CN")
    thread = await office.support.mention("运行 set_value key＝a，value＝1")
    card = await thread.card("等待确认")
    assert card.buttons == ["批准", "拒绝", "编辑"]
    await office.staff.click(card, "批准")
    assert "Only Support" in (await office.staff.whisper()).text

    await office.support.click(card, "批准")
    await office.manager.click(await office.manager.dms.card("Waiting for approval"), "Approve")
    await thread.message("已完成并核验")
    await thread.message("工具调用 1 次")
    assert lab.values == {"a": "1"}
