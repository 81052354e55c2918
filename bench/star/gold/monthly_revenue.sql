SELECT
  CAST(date_trunc('month', ordered_at) AS DATE) AS month,
  category,
  count(*) AS line_count,
  sum(revenue) AS revenue
FROM gold.order_lines
WHERE status <> 'cancelled'
GROUP BY 1, 2
