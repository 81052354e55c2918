-- The billing system posts, analysts see the answers, and engineers also see what was rejected.
GRANT INSERT ON STREAM raw_events TO billing;

GRANT USE CATALOG TO analysts, engineers;
GRANT SELECT ON SCHEMA gold TO analysts, engineers;
GRANT SELECT ON SCHEMA silver TO engineers;
GRANT SELECT ON TABLE silver.transactions_quarantine TO engineers;
