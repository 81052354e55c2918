SELECT count(*) AS line_count, sum(quantity) AS units, sum(revenue) AS revenue
FROM gold.order_lines
