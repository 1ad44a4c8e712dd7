"""Ten tools, with made-up results of the sizes that such systems return. Each result depends only on its arguments."""

from random import Random

from agent_reach.tools import tool

_WORDS = """the a of to and for with when each must may within after before customer order team request payment service
report account manager review change delivery record support period approved written business working notice cost"""
_NAMES = ["Ana Ruiz", "Ben Okafor", "Chen Wei", "Dana Levi", "Emil Novak", "Farah Khan", "Gus Berg", "Hana Sato"]
_REGIONS = ["Benelux", "Nordics", "Iberia", "Alpine", "Baltics"]
SECTIONS = ["Scope", "Deadlines", "Exceptions", "Damaged goods", "Approvals", "Escalation", "Records", "Contacts"]


def _prose(random, words):
    sentences = (" ".join(random.choices(_WORDS.split(), k=12)).capitalize() for _ in range(words // 12))
    return ". ".join(sentences) + "."


def _code(random, prefix):
    return f"{prefix}-{random.randrange(10_000, 100_000)}"


def _time(random):
    return f"2026-{random.randint(1, 12):02}-{random.randint(1, 28):02}T{random.randint(10, 23)}:15:00Z"


def _person(random):
    name = random.choice(_NAMES)
    return {"id": _code(random, "U"), "name": name, "email": f"{name.replace(' ', '.').lower()}@example.com"}


def _address(random):
    return {"street": f"{random.randint(1, 200)} Canal Street", "city": "Utrecht", "postcode": _code(random, "NL")}


def _item(random):
    return {"sku": _code(random, "SKU"), "quantity": random.randint(1, 900), "price": random.randint(500, 9999) / 100}


@tool.read
def get_order(order_id: str) -> dict:
    """Use when someone asks about one order: its items, payment, shipment or tracking number."""
    random = Random(order_id)
    return {
        "id": order_id,
        "status": "shipped",
        "created_at": _time(random),
        "customer": _person(random),
        "address": _address(random),
        "items": [_item(random) for _ in range(4)],
        "payment": {"method": "card", "reference": _code(random, "PAY"), "captured_at": _time(random)},
        "shipment": {"carrier": "DHL", "tracking": _code(random, "JD"), "shipped_at": _time(random)},
    }


@tool.read
def get_customer(customer_id: str) -> dict:
    """Use when someone asks about a customer's contact details, addresses or account notes."""
    random = Random(customer_id)
    details = {"phone": _code(random, "+31"), "addresses": [_address(random) for _ in range(2)], "since": _time(random)}
    return (
        _person(random) | details | {"id": customer_id, "account_manager": _person(random), "notes": _prose(random, 96)}
    )


@tool.read
def get_ticket(ticket_id: str) -> dict:
    """Use when someone asks about a support ticket and its comments."""
    random = Random(ticket_id)
    comments = [{"author": _person(random), "at": _time(random), "body": _prose(random, 60)} for _ in range(12)]
    comments[7]["body"] += f" The return label is {_code(random, 'RMA')}."
    return {"id": ticket_id, "subject": _prose(random, 12), "owner": _person(random), "comments": comments}


@tool.read
def list_orders(month: str) -> list[dict]:
    """Use to list all the orders of a month, such as 2026-03, for sales totals and rankings."""
    random = Random(month)
    return [
        {"id": _code(random, "SO"), "at": _time(random), "region": random.choice(_REGIONS), "sku": _code(random, "SKU")}
        | {"customer": random.choice(_NAMES), "total": random.randint(20, 9000)}
        for _ in range(200)
    ]


@tool.read
def list_stock(warehouse: str) -> list[dict]:
    """Use to list the stock of each product in a warehouse."""
    random = Random(warehouse)
    return [_item(random) | {"bin": _code(random, "BIN")} for _ in range(60)]


@tool.read
def list_invoices(customer_id: str) -> list[dict]:
    """Use to list a customer's invoices, with their amounts and due dates."""
    random = Random(f"invoices {customer_id}")
    return [{"id": _code(random, "INV"), "due": _time(random), "amount": random.randint(50, 9000)} for _ in range(15)]


@tool.read
def read_policy(title: str) -> str:
    """Use to read a policy or runbook from the company handbook."""
    random = Random(title)
    return "\n\n".join(
        f"## {section}\n\nUse form {_code(random, 'FORM')}. {_prose(random, 300)}" for section in SECTIONS
    )


@tool.read
def list_issues(repository: str) -> list[dict]:
    """Use to list the open issues and bugs of a code repository."""
    random = Random(repository)
    return [
        {"id": _code(random, "BUG"), "title": _prose(random, 12), "author": _person(random), "opened": _time(random)}
        | {"labels": ["bug", "backend"], "comments": random.randint(0, 400), "body": _prose(random, 72)}
        for _ in range(30)
    ]


@tool.read
def get_deployment(service: str) -> dict:
    """Use when someone asks which version of a service is deployed, and who deployed it."""
    random = Random(service)
    pods = [{"name": _code(random, service), "ready": True, "started": _time(random)} for _ in range(4)]
    return {"service": service, "version": _code(random, "build"), "by": _person(random), "pods": pods}


@tool.read
def read_logs(service: str) -> str:
    """Use to read the latest log lines of a service, to find errors."""
    random = Random(f"logs {service}")
    lines = [f"{_time(random)} INFO GET /orders/{_code(random, 'SO')} {random.randint(3, 90)}ms" for _ in range(200)]
    lines[120] = f"{_time(random)} ERROR upstream timeout, incident {_code(random, 'INC')}"
    return "\n".join(lines)
