# The held-out half of the starter's cases, written and labelled by a model. Tune nothing on them.
# Within each tool and language, cases were sorted by the SHA-256 of `ask` and dealt in turn, first to the starter.
cases:
  - ask: is sku-10000 sold out? a customer wants one today
    tool: shop.get_stock
    arguments: {sku: SKU-10000}

  - ask: SKU-10000现在有货吗
    tool: shop.get_stock
    arguments: {sku: SKU-10000}

  - ask: 帮我看看键盘（SKU-10010）还有几件
    tool: shop.get_stock
    arguments: {sku: SKU-10010}

  - ask: How well has SKU-10010 been selling lately?
    tool: shop.get_sales
    arguments: {sku: SKU-10010}

  - ask: 看下SKU-10000的销量
    tool: shop.get_sales
    arguments: {sku: SKU-10000}

  - ask: I'm calling the supplier this afternoon. How many SKU-10000 should I order?
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10000}

  - ask: 给我一个 SKU-10086 的采购建议
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10086}

  - ask: what did the customer pay for order SO20240101003
    tool: shop.get_order
    arguments: {order_id: SO20240101003}

  - ask: 订单 SO20240101001 现在是什么状态？
    tool: shop.get_order
    arguments: {order_id: SO20240101001}

  - ask: Oops, wrong order. Put SO20240101003 back to pending.
    tool: shop.update_order_status
    arguments: {order_id: SO20240101003, status: pending}

  - ask: SO20240101001 arrived this morning, can you set it to delivered?
    tool: shop.update_order_status
    arguments: {order_id: SO20240101001, status: delivered}

  - ask: 帮我取消订单SO20240101001
    tool: shop.update_order_status
    arguments: {order_id: SO20240101001, status: cancelled}

  - ask: Give the buyer of SO20240101003 300 dollars back
    tool: shop.refund_order
    arguments: {order_id: SO20240101003, amount: 300}

  - ask: 少发了一件，给SO20240101003的客户退25.5
    tool: shop.refund_order
    arguments: {order_id: SO20240101003, amount: 25.5}

  - ask: Drop a line to ops@example.com and lee@example.com saying that the warehouse is closed on Monday
    tool: shop.send_email
    arguments: {to: [ops@example.com, lee@example.com]}
    contains: {body: closed}

  - ask: 发邮件通知 finance@example.com，标题写对账完成
    tool: shop.send_email
    arguments: {to: [finance@example.com]}
    contains: {subject: 对账完成}

  - ask: we're done with the import, please truncate tmp_import
    tool: shop.clear_table
    arguments: {table: tmp_import}

  - ask: 把 tmp_import 这张表里的数据都删掉
    tool: shop.clear_table
    arguments: {table: tmp_import}

  - ask: 'quick one: (599 + 129.5) / 4'
    tool: shop.calculate_expression
    one_of: {expression: ["(599+129.5)/4"]}

  - ask: 帮我算一下 356*48+120
    tool: shop.calculate_expression
    one_of: {expression: ["356*48+120", "(356*48)+120"]}

  - ask: How much is 250 euros in pounds?
    tool: shop.convert_currency
    arguments: {amount: 250, from_currency: EUR, to_currency: GBP}

  - ask: 把 3500 CNY 换算成 EUR
    tool: shop.convert_currency
    arguments: {amount: 3500, from_currency: CNY, to_currency: EUR}

  - ask: About to head out in Chicago, how cold is it?
    tool: shop.get_weather
    one_of: {city: [Chicago]}

  - ask: 北京今天天气怎么样？
    tool: shop.get_weather
    one_of: {city: [北京, 北京市, Beijing]}

  - ask: 'Make this sound friendlier: "Your payment is late."'
    tool: none

  - ask: I need to refund an order
    tool: none

  - ask: Refund $20 on SO20240101001
    tool: none
    role: staff

  - ask: 讲个笑话吧
    tool: none

  - ask: 把“谢谢您的耐心等待”翻译成英文
    tool: none

  - ask: 你好，你是谁？
    tool: none
