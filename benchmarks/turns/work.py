"""The turn that every contestant takes. The peers import this too, so it needs only the standard library."""

INSTRUCTIONS = "You help the staff of an online shop with orders and stock."
REQUEST = "Has order SO20240101001 shipped, and is its product still in stock?"
CALLS = [("get_order", {"order_id": "SO20240101001"}), ("check_stock", {"sku": "KB-2041"})]
ANSWER = (
    "Order SO20240101001 shipped on 3 January with DHL and should arrive on Friday. "
    "Its product, the KB-2041 keyboard, is still in stock, with 128 units left in Rotterdam."
)
FACTS = ["JD014600006281", "Rotterdam"]
"""One from each result, by which the endpoint knows that the tools ran."""


async def get_order(order_id: str) -> dict:
    """Use when someone asks where an order is or whether it has shipped.

    Args:
        order_id: For example SO20240101001.
    """
    shipment = {"carrier": "DHL", "tracking": FACTS[0], "shipped_on": "2024-01-03", "due_on": "2024-01-05"}
    return {"id": order_id, "status": "shipped", "sku": "KB-2041", "quantity": 2, "total": 159.8, "shipment": shipment}


async def check_stock(sku: str) -> dict:
    """Use when someone asks whether a product is in stock.

    Args:
        sku: For example KB-2041.
    """
    return {"sku": sku, "name": "Mechanical keyboard", "available": 128, "reserved": 6, "warehouse": FACTS[1]}


def _search_tool(things):
    async def search(query: str, since: str | None = None, limit: int = 10) -> dict:
        return {things: []}

    search.__name__ = search.__qualname__ = f"search_{things}"
    search.__doc__ = f"""Use when someone wants to find {things} by a name, a number or a few words.

    Args:
        query: What to look for among the {things}.
        since: The earliest date, such as 2024-01-31.
        limit: The most {things} to return.
    """
    return search


_THINGS = """customers invoices refunds suppliers tickets reviews coupons payments returns shipments employees contracts
campaigns warehouses products articles meetings expenses"""
TOOLS = [get_order, check_stock, *map(_search_tool, _THINGS.split())]
