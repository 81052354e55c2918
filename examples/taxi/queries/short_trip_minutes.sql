-- How long do two to three miles take, through the day?
SELECT
  hour(pickup_at) AS pickup_hour,
  round(avg(date_diff('second', pickup_at, dropoff_at)) / 60, 1) AS minutes
FROM silver.trips
WHERE trip_distance >= 2 AND trip_distance <= 3
GROUP BY pickup_hour
ORDER BY pickup_hour;
