-- Is a day missing, or unusually quiet?
SELECT pickup_date, sum(total_trips) AS rides, round(sum(total_amount), 2) AS takings
FROM gold.daily_summary
GROUP BY pickup_date
ORDER BY pickup_date;
