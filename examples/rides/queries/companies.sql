-- How do the companies compare over all days?
SELECT
  hvfhs_license_num AS company,
  sum(total_trips) AS rides,
  round(sum(total_amount), 2) AS takings,
  round(sum(total_base_fare) / sum(total_trips), 2) AS fare_per_ride,
  round(sum(total_trip_minutes) / sum(total_trips), 1) AS minutes_per_ride
FROM gold.daily_summary
GROUP BY company
ORDER BY rides DESC;
