SELECT product_id, sum(revenue) AS revenue
FROM gold.order_lines
GROUP BY product_id
ORDER BY revenue DESC, product_id
LIMIT 100
