SELECT
  order_id,
  count(*) AS line_count,
  sum(quantity * unit_price - discount) AS amount
FROM silver.lines
GROUP BY order_id
