question: What did customers pay, by the tier that they had on the day of the order?
sql: |
  SELECT region, coalesce(c.tier, 'unknown') AS tier, sum(amount) AS revenue
  FROM silver.paid_lines AS l
  LEFT JOIN silver.customers AS c ON c.id = l.customer_id
    AND l.placed >= c._valid_from AND (c._valid_to IS NULL OR l.placed < c._valid_to)
  GROUP BY ALL
tags: [daily]
