view: true
sql: |
  SELECT 'eu' AS region, * FROM silver.lines_eu WHERE status = 'paid'
  UNION ALL
  SELECT 'us' AS region, * FROM silver.lines_us WHERE status = 'paid'
