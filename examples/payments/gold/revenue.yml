question: How much came in each day, in each currency?
sql: |
  SELECT occurred_at::DATE AS day, currency, count(*) AS transactions, sum(amount_cents) AS cents
  FROM silver.transactions
  GROUP BY ALL
cluster_by: [day]
footnotes:
  - Cents are hundredths of each currency's own unit. Nothing is converted, so do not add currencies up.
  - Days are in UTC. A payment that does not say when it occurred counts on the day of its envelope.
  - Negative amounts are quarantined, so refunds are not taken off.
