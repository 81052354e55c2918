SELECT
  p.brand,
  avg(l.unit_price) AS average_price,
  var_samp(l.unit_price) AS price_variance,
  avg(l.quantity) AS average_quantity
FROM silver.lines AS l
JOIN silver.products AS p ON p.product_id = l.product_id
GROUP BY p.brand
