# Cases for `reach eval evals.yml`, written and labelled by a model. Replace them with what your people really ask.
cases:
  - ask: How many SKU-10086 do we have left?
    tool: shop.get_stock
    arguments: {sku: SKU-10086}

  - ask: 查一下 SKU-10010 的库存
    tool: shop.get_stock
    arguments: {sku: SKU-10010}

  - ask: SKU-10086 仓库里还剩多少？
    tool: shop.get_stock
    arguments: {sku: SKU-10086}

  - ask: Need the 30-day sales number for SKU-10000, for my report
    tool: shop.get_sales
    arguments: {sku: SKU-10000}

  - ask: SKU-10086 最近一个月卖了多少？
    tool: shop.get_sales
    arguments: {sku: SKU-10086}

  - ask: Should we restock SKU-10086?
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10086}

  - ask: SKU-10010 需要补货吗？
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10010}

  - ask: Has SO20240101002 shipped yet?
    tool: shop.get_order
    arguments: {order_id: SO20240101002}

  - ask: 客户在催，SO20240101002 到哪了
    tool: shop.get_order
    arguments: {order_id: SO20240101002}

  - ask: Please mark SO20240101001 as shipped
    tool: shop.update_order_status
    arguments: {order_id: SO20240101001, status: shipped}

  - ask: The customer changed their mind, cancel SO20240101002
    tool: shop.update_order_status
    arguments: {order_id: SO20240101002, status: cancelled}

  - ask: 把订单 SO20240101002 改成已发货
    tool: shop.update_order_status
    arguments: {order_id: SO20240101002, status: shipped}

  - ask: Refund $45.50 on SO20240101002, the box was damaged
    tool: shop.refund_order
    arguments: {order_id: SO20240101002, amount: 45.5}

  - ask: 订单 SO20240101001 退款 80 美元
    tool: shop.refund_order
    arguments: {order_id: SO20240101001, amount: 80}

  - ask: Email dana@example.com with the subject "Stocktake" and tell her it starts at 9 on Friday
    tool: shop.send_email
    arguments: {to: [dana@example.com]}
    contains: {subject: Stocktake, body: Friday}

  - ask: 给 wang@example.com 发一封邮件，主题是“周报”，内容是“本周一切正常”
    tool: shop.send_email
    arguments: {to: [wang@example.com]}
    contains: {subject: 周报, body: 一切正常}

  - ask: Wipe everything in the tmp_import table
    tool: shop.clear_table
    arguments: {table: tmp_import}

  - ask: 清空 tmp_import 表
    tool: shop.clear_table
    arguments: {table: tmp_import}

  - ask: What's 1284 times 37?
    tool: shop.calculate_expression
    one_of: {expression: ["1284*37", "37*1284", "1284×37"]}

  - ask: 9876 除以 12 等于多少
    tool: shop.calculate_expression
    one_of: {expression: ["9876/12", "9876÷12"]}

  - ask: A supplier quoted 18000 JPY. What's that in USD?
    tool: shop.convert_currency
    arguments: {amount: 18000, from_currency: JPY, to_currency: USD}

  - ask: 100 美元能换多少人民币？
    tool: shop.convert_currency
    arguments: {amount: 100, from_currency: USD, to_currency: CNY}

  - ask: Is it raining in Manchester right now?
    tool: shop.get_weather
    one_of: {city: [Manchester]}

  - ask: 上海现在多少度
    tool: shop.get_weather
    one_of: {city: [上海, 上海市, Shanghai]}

  - ask: Thanks, that's all I needed.
    tool: none

  - ask: Good morning!
    tool: none

  - ask: What does SKU stand for?
    tool: none

  - ask: 好的，辛苦了
    tool: none

  - ask: 帮我查个订单
    tool: none

  - ask: 安全库存是什么意思？
    tool: none
