question: What did each vendor code earn per day, net of tolls?
sql: |
  SELECT
    CAST(pickup_at AS DATE) AS pickup_date,
    vendor_id,
    count(*) AS trips,
    sum(total - tolls) AS revenue
  FROM silver.trips
  GROUP BY ALL
cluster_by: [pickup_date]
footnotes:
  - A vendor code is the supplier of the cab's meter. It says nothing of who runs the cab.
  - Refunds and voided trips are in quarantine, so they are not subtracted.
chart: {title: Revenue by day and vendor code, type: line, x: pickup_date, y: revenue, series: vendor_id}
