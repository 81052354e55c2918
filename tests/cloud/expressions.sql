-- Expressions that must mean the same on both engines, one a line, over the table of support/twins.py.
-- A line that starts with "-- table" starts the next table.

-- table numbers
i / 2
i // 2
i % 3
i // 0
i % 0
i / 0
big // 7
big::HUGEINT * 1000000000000 // 7
-i + 1 - 2 * i
d / i
d // 2
d % 2
m / 3
m * m
m::DECIMAL(30, 5) * (m + 0.00007)::DECIMAL(20, 5) * -2
m * 1.5 + i
m % 2
m + d
f * 2
f::DOUBLE
2 ** i
abs(m)
sign(d)
ceil(d)
floor(m)
trunc(m)
round(d)
round(d, 2)
round(m::DOUBLE, -1)
round(m, 1)
round(m)
round(i, -1)
TRY(sqrt(d))
TRY(ln(d))
TRY(log(d))
TRY(big * big)
greatest(i, d, 1)
least(i, NULL, 2)
(i & 6) | 1
isnan(d) OR isinf(d)
1e400
123456789012345678901234.5

-- table conditions
d > 2
d >= 2
d < 2
2 <= d
d = d
d <> f
d > f
d <= f
d BETWEEN 0 AND 3
i IN (1, 2, NULL)
i NOT IN (1, 7)
s IN ('a', '')
i IS DISTINCT FROM 1
b IS NOT TRUE
NOT b OR i > 0
nullif(i, 1)
coalesce(i, d, 0)
if(b, 'y', 'n')
CASE i WHEN 1 THEN 'one' WHEN 7 THEN 'seven' END
ts > '2026-01-01'
day >= ts
l = [1, NULL, 3]
(i, s) IS NOT DISTINCT FROM (1, 'a')
NULL

-- table casts
TRY_CAST(d AS INTEGER)
TRY_CAST(d AS DECIMAL(10, 2))
TRY_CAST(d * 100 AS TINYINT)
TRY_CAST(i AS UINTEGER)
TRY(big::INTEGER)
m::INTEGER
m::DECIMAL(9, 1)
m::DOUBLE
i::BOOLEAN
b::INTEGER
ts::DATE
day::TIMESTAMP
ts::TIMESTAMPTZ
tz::TIMESTAMP
tz::DATE
d::VARCHAR
(d * 1e20)::VARCHAR
(d / 1e7)::VARCHAR
(d * 1e6)::VARCHAR
m::VARCHAR
b::VARCHAR
ts::VARCHAR
tz::VARCHAR
day::VARCHAR
ts::TIME::VARCHAR
TRY_CAST(number AS INTEGER)
TRY_CAST(number AS DOUBLE)
TRY_CAST(number AS DECIMAL(8, 2))
TRY_CAST(number AS BOOLEAN)
TRY_CAST(moment AS DATE)
TRY_CAST(moment AS TIMESTAMP)
TRY_CAST(moment AS TIMESTAMPTZ)
l::VARCHAR[]
r::STRUCT(y VARCHAR, x DOUBLE)
'2026-01-31T05:00:00+02'::TIMESTAMPTZ
'\xAA'::BLOB

-- table text
s || i || '-' || m
concat(s, i, NULL, d)
concat_ws('|', s, i)
length(s)
strlen(s)
upper(s) || lower(s)
trim(s)
ltrim(s) || rtrim(s)
trim(s, 'a ')
lpad(s, 5, '*')
substr(s, 2)
substr(s, 2, 3)
substr(s, 0, 3)
substr(s, -3, 2)
substr(s, 3, -2)
left(s, 2) || left(s, -2)
right(s, 2) || right(s, -2)
s[2]
s[2:3]
s[-3:-2]
replace(s, 'a', 'xy')
reverse(s)
repeat(s, 2)
strpos(s, 'b')
contains(s, ',')
starts_with(s, 'a') AND NOT ends_with(s, 'c')
split_part(s, ',', 2)
string_split(s, ',')
s LIKE 'a%'
s NOT ILIKE '%B_%'
s SIMILAR TO '[a-c,]+'
regexp_matches(s, 'B', 'i')
regexp_extract(s, '(\w),(\w)', 2)
regexp_extract_all(s, '[a-z]')
regexp_replace(s, '([a-z])', '<\1$>')
regexp_replace(s, '[a-z]', '', 'g')
md5(s)
sha256(s)
hex(s)
s < 'b'

-- table times
year(ts) * 100 + month(day)
extract(hour FROM tz)
date_part('minute', ts)
second(ts)
millisecond(ts)
microsecond(ts)
dayofweek(ts)
isodow(day)
dayofyear(ts)
week(ts) + quarter(ts)
yearweek(day)
dayname(ts) || monthname(day)
last_day(ts)
epoch(ts)
epoch_ms(ts)
epoch_us(tz)
date_trunc('month', ts)
date_trunc('week', day)
date_trunc('hour', tz)
date_diff('second', ts, TIMESTAMP '2026-02-01 00:00:00.1')
date_diff('minute', ts, TIMESTAMP '2026-02-01')
date_diff('day', ts, TIMESTAMP '2026-02-01')
date_diff('week', day, DATE '2026-02-01')
date_diff('month', day, DATE '2026-02-01')
date_sub('hour', ts, TIMESTAMP '2026-02-01')
day - DATE '2026-01-01'
day + i
day - 1
ts + INTERVAL 3 HOUR
ts - INTERVAL 1 MONTH
ts + INTERVAL '1 year 2 days 0.5 seconds'
ts + INTERVAL (i) SECOND
day + i * INTERVAL 1 DAY
tz + INTERVAL 90 MINUTE
ts - TIMESTAMP '2026-01-31 20:00:00' > INTERVAL 3 HOUR
epoch(ts - day)
strftime(ts, '%Y-%m-%dT%H:%M:%S o''clock %a %b %-d')
strftime(day, '%Y/%j')
try_strptime(moment, '%Y/%m/%d')
to_timestamp(i * 1000.5)
epoch_ms(i * 1001)
make_date(2026, 2, abs(i) + 1)
time_bucket(INTERVAL 15 MINUTE, ts)
tz AT TIME ZONE 'America/New_York'
ts AT TIME ZONE 'Asia/Kolkata'
ts < now() + INTERVAL 1000 YEAR AND day < current_date + 400000

-- table nested
l
r
r.x + 1
{'a': i, 'b': [s]}
[i, NULL]
l[1] + l[-1]
l[9]
l[2:-1]
len(l)
list_contains(l, 3)
list_filter(l, x -> x > i)
list_transform(l, x -> list_transform([1, 2], y -> x * y + i))
list_sort(l)
list_sum(l)
array_to_string(l, '|')
list_concat(l, [i])
MAP {'k': i}['k']
j->>'a'
j->>'$.o.k'
j->>'$.l[1]'
j->>'o'
json_extract_string(j, '$."a b"')
(j->'o')->>'k'
(j->>'n')::DECIMAL(8, 2)
json_extract(j, '/l/0')::INTEGER
json_array_length(j, '$.l')
json_valid(s)
