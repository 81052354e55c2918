-- Rows that one format has and the other lacks. There should be none.
(FROM iceberg.gold.daily_summary EXCEPT ALL FROM delta.gold.daily_summary)
UNION ALL
(FROM delta.gold.daily_summary EXCEPT ALL FROM iceberg.gold.daily_summary);
