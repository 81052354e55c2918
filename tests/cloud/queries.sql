-- Queries that must give the same rows on both engines, over the table of support/twins.py.

-- table aggregates
SELECT b, count(*) AS n, count(DISTINCT s) AS texts, count_if(i > 0) AS positive, sum(i) AS si,
  sum(big) AS sb, sum(m) AS sm, avg(m) AS am, avg(i) AS ai, min(d) AS low, max(d) AS high,
  max(ts) FILTER (WHERE i > 0) AS latest, bool_or(i < 0) AS negative, stddev(i) AS spread,
  median(i) AS middle, quantile_cont(m::DOUBLE, 0.9) AS p90, quantile_disc(s, 0.3) AS p30,
  arg_max(s, id) AS newest, first(s ORDER BY id DESC) AS final, list(i ORDER BY id) AS every,
  string_agg(s, '|' ORDER BY id) AS joined, grouping(b) AS total
FROM bronze.v GROUP BY ROLLUP (b) HAVING count(*) > 1

-- table windows
SELECT id, i * 2 AS twice, twice + 1 AS odd, dense_rank() OVER (ORDER BY b DESC) AS place,
  lag(i, 2, 0) OVER w AS before, sum(m) OVER w AS running, ntile(3) OVER w AS third,
  avg(i) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS moving,
  count(*) OVER (ORDER BY id RANGE 2 PRECEDING) AS near,
  count(*) OVER (ORDER BY ts RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND CURRENT ROW) AS recent,
  count(*) FILTER (WHERE b) OVER (PARTITION BY i > 0) AS marked,
  last_value(s IGNORE NULLS) OVER w AS filled
FROM bronze.v WINDOW w AS (ORDER BY id) QUALIFY row_number() OVER (ORDER BY id) <> 2

-- table subqueries
SELECT id, i IN (SELECT id FROM bronze.v WHERE id < 3) AS listed,
  id NOT IN (SELECT i FROM bronze.v) AS unlisted,
  EXISTS (SELECT 1 FROM bronze.v AS o WHERE o.i = v.id) AS named,
  (SELECT max(m) FROM bronze.v) AS top,
  (SELECT count(*) FROM bronze.v AS o WHERE o.b = v.b AND o.id < v.id) AS earlier,
  (SELECT o.s FROM bronze.v AS o WHERE o.id > v.id ORDER BY o.id LIMIT 1 OFFSET 1) AS later,
  i > ANY (SELECT id FROM bronze.v) AS above
FROM bronze.v

-- table joins
WITH few AS (SELECT id, b, i FROM bronze.v WHERE id <= 4)
SELECT 'null-safe' AS kind, x.id AS l, y.id AS r FROM few AS x JOIN bronze.v AS y ON x.b IS NOT DISTINCT FROM y.b
UNION ALL SELECT 'full', x.id, y.id FROM few AS x FULL JOIN few AS y ON x.id = y.i
UNION ALL SELECT 'range', x.id, y.id FROM few AS x LEFT JOIN few AS y ON x.id < y.i OR x.b = y.b
UNION ALL SELECT 'semi', id, 0 FROM bronze.v SEMI JOIN few ON v.i IS NOT DISTINCT FROM few.i
UNION ALL SELECT 'anti', id, 0 FROM bronze.v ANTI JOIN few USING (b, i)
UNION ALL SELECT 'lateral', id, e FROM bronze.v, unnest(l) AS u (e)
UNION ALL SELECT 'unnest', id, unnest([r, r]).x FROM bronze.v

-- table sets
(SELECT * EXCLUDE (b) REPLACE (id + 100 AS id) FROM (SELECT DISTINCT ON (b) b, id FROM bronze.v ORDER BY b, id DESC))
UNION (SELECT id FROM bronze.v ORDER BY i DESC NULLS FIRST, id LIMIT 3 OFFSET 1)
UNION ALL (SELECT i FROM bronze.v EXCEPT SELECT * FROM (VALUES (1), (7)))
UNION ALL (SELECT * FROM range(3, 9, 2) INTERSECT SELECT id FROM bronze.v)
UNION ALL SELECT "true" FROM (PIVOT (SELECT b, i FROM bronze.v) ON b IN (true, false) USING max(i))

-- table reused
WITH ranked AS (SELECT id, i FROM bronze.v ORDER BY big, id DESC),
  pairs AS (SELECT x.id, y.i FROM ranked AS x JOIN ranked AS y ON x.id = y.id + 1)
SELECT 'ordered' AS kind, id, i FROM (FROM ranked LIMIT 3)
UNION ALL SELECT 'chained', x.id, y.i FROM pairs AS x LEFT JOIN pairs AS y ON x.i = y.id
UNION ALL SELECT 'listed', id, i FROM pairs WHERE id IN (SELECT i FROM pairs)
UNION ALL SELECT 'correlated', id, (SELECT max(o.i) FROM pairs AS o WHERE o.id < pairs.id) FROM pairs
UNION ALL SELECT 'counted', count(*), 0 FROM unnest([1, 2, 3]), range(2)
UNION ALL SELECT 'crossed', count(*), sum(c.n) FROM range(2) CROSS JOIN ranked
  FULL JOIN (VALUES (1), (70)) AS c (n) ON c.n = ranked.id

-- table nested
SELECT id, e, g,
  (WITH w AS (SELECT o.id FROM bronze.v AS o WHERE o.id < v.id) SELECT count(*) FROM w AS x, w AS y) AS pairs
FROM bronze.v, unnest(l) AS u (e), unnest([e, id]) AS t (g)
WHERE EXISTS (SELECT 1 FROM bronze.v AS o WHERE o.id = e)
