question: How many rides carry each set of flags, day by day?
# Sums and counts rather than averages, so that days add up.
sql: |
  SELECT
    CAST(pickup_datetime AS DATE) AS pickup_date,
    dq_passed,
    dq_flags,
    count(*) AS trip_count,
    sum(trip_miles) AS miles,
    count(trip_miles) AS trips_with_miles,
    sum(trip_duration_minutes) AS minutes,
    count(trip_duration_minutes) AS trips_with_minutes,
    sum(base_passenger_fare) AS fares,
    count(base_passenger_fare) AS trips_with_fare
  FROM silver.rides
  GROUP BY ALL
cluster_by: [pickup_date]
chart: {title: Rides that pass and rides that do not, x: pickup_date, y: trip_count, series: dq_passed}
