question: How often is each tag seen?
sql: |
  SELECT tag, count(*) AS views
  FROM (SELECT unnest(tags) AS tag FROM silver.views)
  GROUP BY ALL
