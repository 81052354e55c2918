-- How many rows did each rule put in quarantine? A row can break several.
-- `cupel ledger` shows the same counts, and the duplicates beside them.
SELECT rule, count(*) AS trips
FROM (SELECT unnest(_reasons) AS rule FROM silver.trips_quarantine)
GROUP BY rule
ORDER BY trips DESC, rule;
