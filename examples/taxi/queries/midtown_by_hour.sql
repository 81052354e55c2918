-- When is Midtown busy?
SELECT pickup_hour, sum(pickups) AS pickups
FROM gold.zone_demand
WHERE starts_with(zone, 'Midtown')
GROUP BY pickup_hour
ORDER BY pickup_hour;
