description: The monthly trip files, as they were published.
from: ${landing}/${service}_tripdata_*.parquet
# A corrected month comes under its old name, and replaces the old one in silver.
on_republish: supersede
