SELECT
  month,
  category,
  revenue,
  revenue - lag(revenue) OVER (PARTITION BY category ORDER BY month) AS growth
FROM gold.monthly_revenue
