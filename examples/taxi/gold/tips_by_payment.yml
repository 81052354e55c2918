question: Do card riders tip differently from cash riders?
sql: |
  SELECT
    CAST(pickup_at AS DATE) AS pickup_date,
    CASE payment_type WHEN 1 THEN 'card' WHEN 2 THEN 'cash' ELSE 'other' END AS payment,
    count(*) AS trips,
    sum(fare) AS fares,
    sum(tip) AS tips
  FROM silver.trips
  GROUP BY ALL
cluster_by: [pickup_date]
footnotes:
  - The meter never sees a cash tip. Zero for cash is a gap in the record, not a habit of riders.
chart: {title: Average tip by payment type, type: bar, x: payment, y: tips, per: trips}
