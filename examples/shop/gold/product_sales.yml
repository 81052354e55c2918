question: How much of each product was paid for?
sql: |
  SELECT sku, title, sum(quantity) AS units, sum(amount) AS revenue
  FROM silver.paid_lines JOIN silver.products USING (sku)
  GROUP BY ALL
tags: [daily]
