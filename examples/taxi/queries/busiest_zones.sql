-- Where do most trips start?
SELECT zone, sum(pickups) AS pickups
FROM gold.zone_demand
GROUP BY zone
ORDER BY pickups DESC, zone
LIMIT 10;
