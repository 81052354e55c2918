description: The latest state of each ${region} order.
for_each: {region: [eu, us]}
from: bronze.orders_${region}
select: id AS order_id, customer.id AS customer_id, placed, updated, status, items
unique: {key: order_id, keep: last, order_by: updated}
columns:
  status: {values: [open, paid, cancelled], then: quarantine}
  customer_id: {references: silver.customers.id, then: flag}
