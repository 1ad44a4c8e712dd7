"""Three conversations of ten turns. Each turn names the facts that its answer needs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.tokens import company as c


@dataclass
class Turn:
    request: str
    tool: Callable
    arguments: dict
    facts: list[str]
    query: dict = field(default_factory=dict)
    """For `reach.query_result`, if the result was shortened."""
    find: str | None = None
    """Otherwise, words of the request for `reach.read_result`. With neither, the model reads page after page."""

    @property
    def answer(self):
        return f"I looked that up, and here is what the records show: {', '.join(self.facts)}. Ask if you need more."


def field_of(request, tool, path, **arguments):
    value = tool(**arguments)
    for key in path.split("."):
        value = value[key]
    return Turn(request, tool, arguments, [value], find=key)


def passage(request, tool, find, pattern, **arguments):
    return Turn(request, tool, arguments, re.findall(pattern, str(tool(**arguments))), find=find)


def section(request, title, heading):
    return passage(request, c.read_policy, heading, rf"{heading}\s+Use form (FORM-\d+)", title=title)


def top(request, tool, by, count, label="id", **arguments):
    rows = sorted(tool(**arguments), key=lambda row: -row[by])[:count]
    query = {"order_by": by, "descending": True, "limit": count}
    return Turn(request, tool, arguments, [row[label] for row in rows], query)


def sales_by_region(request, month):
    rows = c.list_orders(month)
    regions = sorted({row["region"] for row in rows})
    totals = [str(sum(row["total"] for row in rows if row["region"] == region)) for region in regions]
    query = {"group_by": ["region"], "aggregates": [{"function": "sum", "column": "total"}]}
    return Turn(request, c.list_orders, {"month": month}, totals, query)


CONVERSATIONS = {
    "Support": [
        field_of("Who owns ticket T-4411?", c.get_ticket, "owner.email", ticket_id="T-4411"),
        field_of("Where is order SO-20871?", c.get_order, "shipment.tracking", order_id="SO-20871"),
        field_of("And what was the payment reference?", c.get_order, "payment.reference", order_id="SO-20871"),
        field_of("What's the phone number of customer C-310?", c.get_customer, "phone", customer_id="C-310"),
        section("What does the returns policy say about damaged goods?", "returns", "Damaged goods"),
        passage("Did we send a return label on that ticket?", c.get_ticket, "label", r"RMA-\d+", ticket_id="T-4411"),
        top("Which is their largest invoice?", c.list_invoices, "amount", 1, customer_id="C-310"),
        field_of("Has their other order, SO-20990, shipped?", c.get_order, "shipment.tracking", order_id="SO-20990"),
        section("Which form is for approvals of a return?", "returns", "Approvals"),
        field_of("Remind me of the first tracking number", c.get_order, "shipment.tracking", order_id="SO-20871"),
    ],
    "Sales": [
        sales_by_region("What were March's sales by region?", "2026-03"),
        top("Which five orders were the largest?", c.list_orders, "total", 5, month="2026-03"),
        field_of("How was order SO-31007 paid?", c.get_order, "payment.reference", order_id="SO-31007"),
        sales_by_region("Now the regions for April", "2026-04"),
        top("What do we hold most of in Rotterdam?", c.list_stock, "quantity", 3, "sku", warehouse="Rotterdam"),
        top("And the three dearest products there?", c.list_stock, "price", 3, "sku", warehouse="Rotterdam"),
        field_of("Who manages the account of C-77?", c.get_customer, "account_manager.id", customer_id="C-77"),
        top("Show their three biggest invoices", c.list_invoices, "amount", 3, customer_id="C-77"),
        section("What are the exceptions in the discount policy?", "discounts", "Exceptions"),
        top("Back to March: the top ten orders, please", c.list_orders, "total", 10, month="2026-03"),
    ],
    "Engineering": [
        field_of("Which version of checkout is live?", c.get_deployment, "version", service="checkout"),
        passage("Any errors in its logs?", c.read_logs, "error", r"INC-\d+", service="checkout"),
        top("Which open bugs in shop/checkout get most comments?", c.list_issues, "comments", 3, repository="checkout"),
        field_of("Who deployed it?", c.get_deployment, "by.id", service="checkout"),
        passage("Summarise the whole outage runbook", c.read_policy, None, r"FORM-\d+", title="outages"),
        field_of("What is payments running?", c.get_deployment, "version", service="payments"),
        passage("Does it log errors too?", c.read_logs, "error", r"INC-\d+", service="payments"),
        field_of("Who has ticket T-5120?", c.get_ticket, "owner.id", ticket_id="T-5120"),
        section("Which form is for escalation, again?", "outages", "Escalation"),
        top("List the five busiest of those bugs", c.list_issues, "comments", 5, repository="checkout"),
    ],
}
