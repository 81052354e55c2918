from: landing/orders/*.parquet
