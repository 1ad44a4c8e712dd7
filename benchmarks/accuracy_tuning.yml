# More cases to tune on, beside the starter's own. They are written and labelled by a model.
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

  - ask: Got any SKU-10010 on the shelf?
    tool: shop.get_stock
    arguments: {sku: SKU-10010}

  - ask: inventory check on SKU-10000 pls
    tool: shop.get_stock
    arguments: {sku: SKU-10000}

  - ask: SKU-10010 是不是断货了
    tool: shop.get_stock
    arguments: {sku: SKU-10010}

  - ask: How many units of SKU-10086 went out the door this past month?
    tool: shop.get_sales
    arguments: {sku: SKU-10086}

  - ask: is SKU-10000 a good seller
    tool: shop.get_sales
    arguments: {sku: SKU-10000}

  - ask: SKU-10010 最近卖得怎么样
    tool: shop.get_sales
    arguments: {sku: SKU-10010}

  - ask: Do we need to buy more SKU-10010?
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10010}

  - ask: What's a sensible reorder quantity for SKU-10086?
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10086}

  - ask: SKU-10000 这次该进多少
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10000}

  - ask: SKU-10086 要不要再订一批？
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10086}

  - ask: Who's looking after SO20240101001?
    tool: shop.get_order
    arguments: {order_id: SO20240101001}

  - ask: Has anything been refunded on SO20240101003?
    tool: shop.get_order
    arguments: {order_id: SO20240101003}

  - ask: pull up SO20240101002
    tool: shop.get_order
    arguments: {order_id: SO20240101002}

  - ask: SO20240101003 退过款没有
    tool: shop.get_order
    arguments: {order_id: SO20240101003}

  - ask: SO20240101001 发货了吗
    tool: shop.get_order
    arguments: {order_id: SO20240101001}

  - ask: SO20240101002 一共多少钱
    tool: shop.get_order
    arguments: {order_id: SO20240101002}

  - ask: The courier just collected SO20240101002, update it to shipped
    tool: shop.update_order_status
    arguments: {order_id: SO20240101002, status: shipped}

  - ask: SO20240101001 was a duplicate, please void it
    tool: shop.update_order_status
    arguments: {order_id: SO20240101001, status: cancelled}

  - ask: SO20240101002 客户已经签收了，改一下状态
    tool: shop.update_order_status
    arguments: {order_id: SO20240101002, status: delivered}

  - ask: 客户不要了，SO20240101002 撤掉吧
    tool: shop.update_order_status
    arguments: {order_id: SO20240101002, status: cancelled}

  - ask: SO20240101001 turned up late, so credit them $15
    tool: shop.refund_order
    arguments: {order_id: SO20240101001, amount: 15}

  - ask: Issue a partial refund of 60.25 for SO20240101003
    tool: shop.refund_order
    arguments: {order_id: SO20240101003, amount: 60.25}

  - ask: SO20240101002 有瑕疵，退 30 块给客户
    tool: shop.refund_order
    arguments: {order_id: SO20240101002, amount: 30}

  - ask: Let kim@example.com know that her parcel leaves tomorrow
    tool: shop.send_email
    arguments: {to: [kim@example.com]}
    contains: {body: tomorrow}

  - ask: Write to buyer@example.com about order SO20240101001, subject Delay, and say we are sorry
    tool: shop.send_email
    arguments: {to: [buyer@example.com]}
    contains: {subject: Delay}

  - ask: 写封邮件给 li@example.com，主题：盘点，告诉他周五盘点库存
    tool: shop.send_email
    arguments: {to: [li@example.com]}
    contains: {subject: 盘点}

  - ask: Get rid of all the rows in tmp_orders
    tool: shop.clear_table
    arguments: {table: tmp_orders}

  - ask: tmp_import 没用了，清一下
    tool: shop.clear_table
    arguments: {table: tmp_import}

  - ask: what is 2 to the power of 16
    tool: shop.calculate_expression
    one_of: {expression: ["2^16", "2**16"]}

  - ask: Split 4380 by 12 for me
    tool: shop.calculate_expression
    one_of: {expression: ["4380/12"]}

  - ask: （88 加 12）乘 7 是多少
    tool: shop.calculate_expression
    one_of: {expression: ["(88+12)*7"]}

  - ask: Convert £80 to yen
    tool: shop.convert_currency
    arguments: {amount: 80, from_currency: GBP, to_currency: JPY}

  - ask: We owe a vendor 1,200 USD, what does that come to in RMB?
    tool: shop.convert_currency
    arguments: {amount: 1200, from_currency: USD, to_currency: CNY}

  - ask: 5000 日元是多少人民币
    tool: shop.convert_currency
    arguments: {amount: 5000, from_currency: JPY, to_currency: CNY}

  - ask: 客户付了 300 欧，折成美金多少
    tool: shop.convert_currency
    arguments: {amount: 300, from_currency: EUR, to_currency: USD}

  - ask: Do I need a coat in Oslo today?
    tool: shop.get_weather
    one_of: {city: [Oslo]}

  - ask: what's it like outside in Lisbon
    tool: shop.get_weather
    one_of: {city: [Lisbon]}

  - ask: 深圳在下雨吗
    tool: shop.get_weather
    one_of: {city: [深圳, 深圳市, Shenzhen]}

  - ask: 杭州今天热不热
    tool: shop.get_weather
    one_of: {city: [杭州, 杭州市, Hangzhou]}

  - ask: What's the weather like?
    tool: none

  - ask: Can you check the stock for me?
    tool: none

  - ask: Send an email for me
    tool: none

  - ask: Refund SO20240101002
    tool: none

  - ask: Convert some money for me
    tool: none

  - ask: Great, go ahead and enjoy your weekend
    tool: none

  - ask: Write a two-line poem about warehouses
    tool: none

  - ask: What's the difference between a refund and a chargeback?
    tool: none

  - ask: Book me a flight to Paris
    tool: none

  - ask: What can you do?
    tool: none

  - ask: 今天天气怎么样
    tool: none

  - ask: 帮我发封邮件
    tool: none

  - ask: 帮我退个款
    tool: none

  - ask: 换算一下汇率
    tool: none

  - ask: 周末愉快！
    tool: none

  - ask: 帮我写一句促销文案
    tool: none

  - ask: 什么是库存周转率？
    tool: none

  - ask: 帮我订一间会议室
    tool: none

  - ask: Cancel SO20240101002
    tool: none
    role: staff

  - ask: 把 SO20240101001 标记为已发货
    tool: none
    role: staff

  - ask: 清空 tmp_import
    tool: none
    role: staff
