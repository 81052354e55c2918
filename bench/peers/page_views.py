"""The input of bench/text: a month of synthetic page views."""

from pathlib import Path

import duckdb

from bench import harness

# One view in a thousand repeats the one before it.
_VIEWS = """
CREATE MACRO word(i, salt) AS
  translate((hash(i, salt) % (10 ** (2 + hash(salt, i) % 3))::INT + 10)::VARCHAR,
            '0123456789', 'eastironlu');
COPY (
  SELECT md5(i::VARCHAR)::UUID::VARCHAR AS view_id,
         TIMESTAMP '2026-01-01' + to_microseconds(i * (2678400000000 // {rows})) AS viewed_at,
         format(' {{}}.{{}}{{}}{{}}.example', upper(word(i, 1)), hash(i, 2) % 900000,
                if(hash(i, 3) % 200 = 0, ' at ', '@'), word(i % 300, 4)) AS email,
         format('{{}}://{{}}.example/{{}}/{{}}-{{}}?ref={{}}',
                if(hash(i, 5) % 50 = 0, 'http', 'https'), word(hash(i, 6) % 2000, 7),
                word(i, 8), word(i, 9), hash(i, 10) % 1000000, md5(i || 'r')[:10]) AS url,
         if(hash(i, 11) % 3 > 0,
            format('https://search.example/?q={{}}+{{}}', word(i, 12), word(i, 13)),
            NULL) AS referrer,
         format('Browser/{{}}.0 (compatible; build {{}}) Engine/537.36', 90 + hash(i, 14) % 40,
                hash(i, 15) % 100) AS user_agent,
         if(hash(i, 16) % 2 = 0,
            array_to_string([word(i, n) FOR n IN range(20, 24 + (hash(i, 17) % 20)::INT)], ' '),
            NULL) AS comment,
         [word(hash(i, n) % 5000, 18) FOR n IN range((hash(i, 19) % 5)::INT)] AS tags,
         {{'os': ['linux', 'android', 'ios', 'windows', NULL][1 + (hash(i, 50) % 5)::INT],
           'id': md5((hash(i, 51) % 700000)::VARCHAR)[:20]}} AS device,
         MAP {{'session': md5((i // 7)::VARCHAR)[:16], 'campaign': word(i % 90, 52)}} AS params
  FROM (SELECT n - (n % 1000 = 999)::INT AS i FROM range({rows}) AS t(n))
) TO '{path}' (FORMAT parquet, COMPRESSION zstd)
"""


def page_views(rows: int) -> Path:
    """A landing folder. Leave it as it is."""
    return harness.cached(
        f"text-{rows}",
        lambda out: duckdb.execute(_VIEWS.format(rows=rows, path=out / "views.parquet")),
    )
