question: How much is each site seen and commented on, by system?
sql: |
  SELECT host, device.os AS os, count(*) AS views, sum(length(comment)) AS letters
  FROM silver.views
  GROUP BY ALL
