description: Trips and revenue for each day of a range.
params: {from: date, to: date}
sql: |
  SELECT pickup_date, sum(trips) AS trips, sum(revenue) AS revenue
  FROM gold.revenue_by_vendor
  WHERE pickup_date BETWEEN $from AND $to
  GROUP BY pickup_date
  ORDER BY pickup_date
max_rows: 400
