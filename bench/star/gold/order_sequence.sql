SELECT
  order_id,
  customer_id,
  ordered_at,
  row_number() OVER (PARTITION BY customer_id ORDER BY ordered_at, order_id) AS order_number,
  lag(ordered_at) OVER (PARTITION BY customer_id ORDER BY ordered_at, order_id) AS previous_order_at
FROM silver.orders
