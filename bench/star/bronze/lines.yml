from: landing/lines/*.parquet
