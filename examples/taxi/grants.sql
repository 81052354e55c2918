-- Analysts see the answers. Engineers also see how they came about. Only the pipeline writes.
GRANT USE CATALOG ON CATALOG taxi TO analysts;
GRANT SELECT ON SCHEMA gold TO analysts;

GRANT USE CATALOG ON CATALOG taxi TO engineers;
GRANT SELECT ON SCHEMA gold TO engineers;
GRANT SELECT ON SCHEMA silver TO engineers;
GRANT SELECT ON TABLE silver.trips_quarantine TO engineers;
GRANT SELECT ON TABLE cupel.runs TO engineers;
