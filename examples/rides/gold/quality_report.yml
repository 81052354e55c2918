question: What share of rides passes, and what do the flagged ones look like?
# It reads the daily table, so a new day does not make it read all of silver again.
sql: |
  SELECT
    dq_passed,
    dq_flags,
    CAST(sum(trip_count) AS BIGINT) AS trip_count,
    100 * sum(trip_count) / sum(sum(trip_count)) OVER () AS percent_of_trips,
    sum(miles) / sum(trips_with_miles) AS avg_miles,
    sum(minutes) / sum(trips_with_minutes) AS avg_duration_min,
    sum(fares) / sum(trips_with_fare) AS avg_fare
  FROM gold.daily_quality
  GROUP BY dq_passed, dq_flags
footnotes:
  - A ride with several flags is counted once, under all of them together.
  - NULL stands for the rides with no flag.
chart: {title: Rides by their flags, x: dq_flags, y: trip_count}
