description: One row for each item of an order.
for_each: {region: [eu, us]}
from: silver.orders_${region}
explode: items AS item
select: |
  order_id, customer_id, placed, status, item.sku AS sku, item.quantity AS quantity,
  net(item.price * item.quantity, item.discount) AS amount
ignore: [updated]
rules:
  - {name: no_quantity, when: quantity <= 0, then: quarantine}
columns:
  amount: {description: "In euros, after the discount", type: "DECIMAL(12, 2)", not_null: true, then: quarantine}
