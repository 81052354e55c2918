SELECT
  l.line_id,
  o.order_id,
  o.ordered_at,
  o.status,
  o.channel,
  c.customer_id,
  c.segment,
  c.region,
  c.country,
  p.product_id,
  p.category,
  p.brand,
  l.quantity,
  l.unit_price,
  l.discount,
  l.quantity * l.unit_price - l.discount AS revenue,
  l.quantity * p.unit_cost AS cost
FROM silver.lines AS l
JOIN silver.orders AS o ON o.order_id = l.order_id
JOIN silver.customers AS c ON c.customer_id = o.customer_id
JOIN silver.products AS p ON p.product_id = l.product_id
