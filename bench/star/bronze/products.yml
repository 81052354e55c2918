from: landing/products/*.parquet
