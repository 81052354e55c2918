description: The monthly files of high-volume for-hire rides, as they were published.
from: ${landing}/*.parquet
