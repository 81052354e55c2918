description: Revenue in each currency over a range of days, both ends included.
params: {from: date, to: date}
sql: |
  SELECT currency, sum(cents) AS cents, sum(transactions) AS transactions
  FROM gold.revenue
  WHERE day BETWEEN $from AND $to
  GROUP BY currency
  ORDER BY currency
max_rows: 1000
timeout: 10s
