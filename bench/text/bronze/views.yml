from: landing/*.parquet
