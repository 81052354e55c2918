question: How busy is each zone, by hour of the week?
sql: |
  SELECT
    CAST(t.pickup_at AS DATE) AS pickup_date,
    hour(t.pickup_at) AS pickup_hour,
    (isodow(t.pickup_at) - 1) * 24 + hour(t.pickup_at) AS hour_of_week,
    strftime(t.pickup_at, '%a %H:00') AS weekday_hour,
    t.pickup_zone_id AS zone_id,
    z.zone,
    z.borough,
    count(*) AS pickups
  FROM silver.trips AS t
  LEFT JOIN silver.zones AS z ON z.zone_id = t.pickup_zone_id
  GROUP BY ALL
cluster_by: [pickup_date]
footnotes:
  - Times are New York's wall clock. Hour 0 of the week starts on Monday at midnight.
chart:
  - {title: Pickups by hour, type: bar, x: pickup_hour, y: pickups}
  - {title: The busiest zones, type: bar, x: zone, y: pickups, limit: 10}
  - title: Zone by hour of the week
    type: heatmap
    x: weekday_hour
    order_by: hour_of_week
    y: zone
    value: pickups
    limit: 15
