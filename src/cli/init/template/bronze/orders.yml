# Bronze keeps every file once, as it arrived.

# A glob, a folder, s3://… or https://…. CSV, TSV, JSON, xlsx and Parquet are told by their bytes.
from: landing/orders_*.csv
