# A gold table answers one question.

question: What did the orders of each day come to?
sql: |
  SELECT ordered_on AS day, count(*) AS orders, sum(amount) AS revenue
  FROM silver.orders
  GROUP BY ALL
footnotes:
  - Orders with a negative amount are in quarantine, and are not counted.
