SELECT region, country, count(*) AS line_count, sum(revenue) AS revenue
FROM gold.order_lines
GROUP BY ROLLUP (region, country)
