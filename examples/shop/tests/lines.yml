description: Each item is judged on its own, and a discount is taken off.
given:
  silver.orders_eu:
    - order_id: 1
      customer_id: 1
      placed: 2026-03-01
      updated: 1
      status: paid
      items:
        - {sku: P1, quantity: 2, price: 10.00, discount: 0.25}
        - {sku: P2, quantity: 0, price: 5.00, discount: 0}
types:
  silver.orders_eu:
    items: "STRUCT(sku TEXT, quantity BIGINT, price DECIMAL(18, 2), discount DECIMAL(18, 2))[]"
expect:
  silver.lines_eu:
    - {order_id: 1, _item: 0, amount: 15.00}
