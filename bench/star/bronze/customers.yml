from: landing/customers/*.parquet
