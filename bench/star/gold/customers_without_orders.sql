SELECT c.customer_id, c.name, c.country
FROM silver.customers AS c
WHERE NOT EXISTS (SELECT 1 FROM silver.orders AS o WHERE o.customer_id = c.customer_id)
