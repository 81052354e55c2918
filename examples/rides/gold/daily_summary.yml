question: How much did each licensed company drive and take, day by day?
sql: |
  SELECT
    CAST(pickup_datetime AS DATE) AS pickup_date,
    hvfhs_license_num,
    count(*) AS total_trips,
    count(*) FILTER (WHERE is_shared_request) AS total_shared_trips,
    count(*) FILTER (WHERE is_wav_request) AS total_wav_trips,
    round(sum(trip_miles), 4) AS total_miles,
    avg(trip_miles) AS avg_miles_per_trip,
    round(sum(trip_duration_minutes), 2) AS total_trip_minutes,
    avg(trip_duration_minutes) AS avg_trip_minutes,
    round(sum(base_passenger_fare), 2) AS total_base_fare,
    round(sum(tolls), 2) AS total_tolls,
    round(sum(tips), 2) AS total_tips,
    round(sum(driver_pay), 2) AS total_driver_pay,
    round(sum(total_amount), 2) AS total_amount,
    avg(base_passenger_fare) AS avg_fare_per_trip,
    avg(fare_per_mile) AS avg_fare_per_mile
  FROM silver.rides
  WHERE dq_passed
  GROUP BY ALL
partition_by: [month(pickup_date)]
cluster_by: [pickup_date]
footnotes:
  - Only rides with no flag are counted. gold.quality_report has the others.
  - Shared and wheelchair rides count what was asked for, not what was matched.
chart: {title: Rides by day and company, type: line, x: pickup_date, y: total_trips, series: hvfhs_license_num}
