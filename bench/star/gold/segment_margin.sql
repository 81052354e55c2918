SELECT
  segment,
  channel,
  sum(revenue - cost) / nullif(sum(revenue), 0) AS margin,
  sum(discount) / nullif(sum(quantity * unit_price), 0) AS discount_rate
FROM gold.order_lines
GROUP BY segment, channel
