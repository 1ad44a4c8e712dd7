# Held-out cases for the starter, written and labelled by a model that saw neither the tools' descriptions nor the
# other cases. Tune nothing on them.
cases:
  # English

  - ask: got a customer on the phone who wants 15 of SKU-10010, how many have we actually got?
    tool: shop.get_stock
    arguments: {sku: SKU-10010}

  - ask: any SKU-10000 left in the warehouse
    tool: shop.get_stock
    arguments: {sku: SKU-10000}

  - ask: Morning! I'm doing the slides for Thursday. How many units of SKU-10086 did we shift over the last 30 days?
    tool: shop.get_sales
    arguments: {sku: SKU-10086}

  - ask: how's the hub (SKU-10000) been selling this past month?
    tool: shop.get_sales
    arguments: {sku: SKU-10000}

  - ask: The supplier wants our PO by 3pm. How many SKU-10086 should I put down?
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10086}

  - ask: suggested reorder qty for SKU-10010 pls
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10010}

  - ask: customer's chasing SO20240101002 again, has it gone out yet?
    tool: shop.get_order
    arguments: {order_id: SO20240101002}

  - ask: Could you tell me whether we've already given any money back on SO20240101003?
    tool: shop.get_order
    arguments: {order_id: SO20240101003}

  - ask: whose is SO20240101001 and what did it come to
    tool: shop.get_order
    arguments: {order_id: SO20240101001}

  - ask: DHL just collected SO20240101001, can you mark it shipped
    tool: shop.update_order_status
    arguments: {order_id: SO20240101001, status: shipped}

  - ask: The buyer rang to say she's changed her mind. Please cancel SO20240101002.
    tool: shop.update_order_status
    arguments: {order_id: SO20240101002, status: cancelled}

  - ask: box turned up dented on SO20240101003 and we agreed on 18 back to the customer. can you put that through
    tool: shop.refund_order
    arguments: {order_id: SO20240101003, amount: 18}

  - ask: refund 7.90 on SO20240101001, we charged postage twice
    tool: shop.refund_order
    arguments: {order_id: SO20240101001, amount: 7.9}

  - ask: Drop a line to priya@example.com with the subject "Pallet delivery" and tell her the driver is now coming at 2pm on Friday.
    tool: shop.send_email
    arguments: {to: [priya@example.com]}
    contains: {subject: Pallet delivery}

  - ask: can you let accounts@example.com know that the March invoices are all in the shared folder now? short email is fine, just send it
    tool: shop.send_email
    arguments: {to: [accounts@example.com]}

  - ask: this morning's upload was garbage, wipe everything in tmp_import so I can start over
    tool: shop.clear_table
    arguments: {table: tmp_import}

  - ask: Please empty the tmp_price_list table, we're finished with those rows.
    tool: shop.clear_table
    arguments: {table: tmp_price_list}

  - ask: whats 346 times 27.5
    tool: shop.calculate_expression
    one_of: {expression: ["346*27.5", "27.5*346", "346*27.50", "(346*27.5)"]}

  - ask: "Sanity check for my spreadsheet, please: (8420 - 5165) / 35"
    tool: shop.calculate_expression
    one_of: {expression: ["(8420-5165)/35", "((8420-5165)/35)"]}

  - ask: The factory quoted us 16,800 yuan for the batch. What's that in pounds?
    tool: shop.convert_currency
    arguments: {amount: 16800, from_currency: CNY, to_currency: GBP}

  - ask: 249 eur to usd
    tool: shop.convert_currency
    arguments: {amount: 249, from_currency: EUR, to_currency: USD}

  - ask: a customer in Osaka is asking how much 65 US dollars would be in yen
    tool: shop.convert_currency
    arguments: {amount: 65, from_currency: USD, to_currency: JPY}

  - ask: is it raining in Manchester right now? we've got boxes sitting out in the yard there
    tool: shop.get_weather
    one_of: {city: [Manchester, "Manchester, UK", "Manchester, England", "Manchester, United Kingdom", "Manchester, GB"]}

  - ask: Just landed in Berlin for the trade fair, do I need a coat out there?
    tool: shop.get_weather
    one_of: {city: [Berlin, "Berlin, Germany", "Berlin, DE"]}

  - ask: cheers, that's me done for the day. see you tomorrow
    tool: none

  - ask: What's the difference between gross margin and markup? I always mix them up.
    tool: none

  - ask: 'make this sound friendlier: "Returns without the original packaging will not be accepted."'
    tool: none

  - ask: I need to refund a customer, her keyboard arrived broken
    tool: none

  - ask: can you change the status on an order for me?
    tool: none

  - ask: Please refund 25 on SO20240101002, the cable was missing from the box.
    role: staff
    tool: none

  # Simplified Chinese

  - ask: 晚上直播要上 SKU-10086，仓库里现在还剩多少个？
    tool: shop.get_stock
    arguments: {sku: SKU-10086}

  - ask: SKU-10010还有货吗
    tool: shop.get_stock
    arguments: {sku: SKU-10010}

  - ask: 麻烦看下扩展坞 SKU-10000 的现货数量，我跟盘点表对一下
    tool: shop.get_stock
    arguments: {sku: SKU-10000}

  - ask: 老板问键盘SKU-10010最近一个月卖得怎么样，给我个数
    tool: shop.get_sales
    arguments: {sku: SKU-10010}

  - ask: SKU-10086 近30天走了多少件
    tool: shop.get_sales
    arguments: {sku: SKU-10086}

  - ask: 下午要跟厂家订货了，SKU-10000 这次进多少合适？
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10000}

  - ask: 鼠标SKU-10086建议补多少
    tool: shop.get_purchase_advice
    arguments: {sku: SKU-10086}

  - ask: 客户又来催了，SO20240101001 这单现在到哪一步了
    tool: shop.get_order
    arguments: {order_id: SO20240101001}

  - ask: 你好，我在对账，请问SO20240101002一共多少钱，之前退过款没有？
    tool: shop.get_order
    arguments: {order_id: SO20240101002}

  - ask: SO20240101003 客户说东西已经拿到了，帮忙改成已送达
    tool: shop.update_order_status
    arguments: {order_id: SO20240101003, status: delivered}

  - ask: 买家拍错了不想要了，SO20240101001取消掉吧
    tool: shop.update_order_status
    arguments: {order_id: SO20240101001, status: cancelled}

  - ask: 顺丰刚把 SO20240101002 揽走，标一下已发货哈
    tool: shop.update_order_status
    arguments: {order_id: SO20240101002, status: shipped}

  - ask: SO20240101002 买完第二天就降价了，给客户退15块差价
    tool: shop.refund_order
    arguments: {order_id: SO20240101002, amount: 15}

  - ask: 外壳有划痕，已经和买家谈好退 22.8 元，单号 SO20240101003，麻烦处理一下
    tool: shop.refund_order
    arguments: {order_id: SO20240101003, amount: 22.8}

  - ask: 给 zhoulin@example.com 发封邮件，标题写“样品已寄出”，正文就说样品今天下午寄的，预计周四到，请注意查收
    tool: shop.send_email
    arguments: {to: [zhoulin@example.com]}
    contains: {subject: 样品已寄出}

  - ask: 帮我通知一下 cangku@example.com，明早九点消防检查，通道别堆货。主题你看着写，直接发就行
    tool: shop.send_email
    arguments: {to: [cangku@example.com]}

  - ask: 刚才导错文件了，tmp_import 里的数据全删了吧，我重新导
    tool: shop.clear_table
    arguments: {table: tmp_import}

  - ask: 活动结束了，麻烦把 tmp_coupons 这张表清空
    tool: shop.clear_table
    arguments: {table: tmp_coupons}

  - ask: 一箱 48 个，来了 137 箱，帮我算算总共多少个
    tool: shop.calculate_expression
    one_of: {expression: ["48*137", "137*48", "(48*137)", "(137*48)"]}

  - ask: 23976除以36等于几
    tool: shop.calculate_expression
    one_of: {expression: ["23976/36", "(23976/36)"]}

  - ask: 海外客户打过来 1350 美金，折人民币大概多少？
    tool: shop.convert_currency
    arguments: {amount: 1350, from_currency: USD, to_currency: CNY}

  - ask: 8万日元合多少欧
    tool: shop.convert_currency
    arguments: {amount: 80000, from_currency: JPY, to_currency: EUR}

  - ask: 宁波这会儿下雨没？那边仓库马上要露天卸货
    tool: shop.get_weather
    one_of: {city: [宁波, 宁波市, Ningbo, "Ningbo, China", 浙江宁波, 浙江省宁波市]}

  - ask: 成都现在多少度啊
    tool: shop.get_weather
    one_of: {city: [成都, 成都市, Chengdu, "Chengdu, China", 四川成都, 四川省成都市]}

  - ask: 今天打包打到手软，总算能歇会儿了哈哈
    tool: none

  - ask: 新人想问下，大家老说的 SPU 和 SKU 有啥区别？
    tool: none

  - ask: 帮我想两句放在包裹里的感谢卡文案，亲切一点，别太长
    tool: none

  - ask: 帮我给供应商发个邮件吧
    tool: none

  - ask: 有张临时表不用了，能帮我清一下吗
    tool: none

  - ask: 把 SO20240101003 改成已取消，客户不要了
    role: staff
    tool: none
