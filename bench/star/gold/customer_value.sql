WITH customer_orders AS (
  SELECT
    customer_id,
    count(*) AS order_count,
    min(ordered_at) AS first_order_at,
    max(ordered_at) AS last_order_at,
    sum(shipping) AS shipping
  FROM silver.orders
  WHERE status <> 'cancelled'
  GROUP BY customer_id
)
SELECT
  c.customer_id,
  c.name,
  c.segment,
  coalesce(o.order_count, 0) AS order_count,
  o.first_order_at,
  o.last_order_at,
  o.shipping
FROM silver.customers AS c
LEFT JOIN customer_orders AS o ON o.customer_id = c.customer_id
