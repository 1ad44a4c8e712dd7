"""Checking what is sent to Slack against the lengths and counts that `slackblocks` knows."""

import slackblocks as sb

SLACKBLOCKS = {
    "actions": sb.ActionsBlock,
    "button": sb.Button,
    "context": sb.ContextBlock,
    "divider": sb.DividerBlock,
    "home": sb.HomeTabView,
    "input": sb.InputBlock,
    "markdown": sb.MarkdownBlock,
    "modal": sb.Modal,
    "plain_text": sb.PlainText,
    "plain_text_input": sb.PlainTextInput,
    "plan": sb.PlanBlock,
    "raw_text": sb.RawText,
    "rich_text": sb.RichTextBlock,
    "rich_text_section": sb.RichTextSection,
    "static_select": sb.StaticSelectMenu,
    "table": sb.TableBlock,
    "text": lambda text, style=None: sb.RichText(text, **(style or {})),
    "user": sb.RichTextUser,
}


def rebuild(node):
    """Make slackblocks' objects from JSON, which has them check their own fields and limits."""
    if isinstance(node, list):
        return [rebuild(item) for item in node]
    if not isinstance(node, dict) or "bold" in node:
        return node
    build = SLACKBLOCKS[node["type"]] if "type" in node else sb.TaskCardBlock if "task_id" in node else sb.Option
    return build(**{name: rebuild(value) for name, value in node.items() if name != "type"})


def check_limits(arguments):
    """Raises if the view or the blocks among a call's arguments break a limit."""
    rebuild(arguments.get("view"))
    if "blocks" in arguments:
        sb.Message(channel="C", blocks=rebuild(arguments["blocks"]))
