description: One row for each taxi zone.
from: bronze.zones
select: |
  CAST(LocationID AS INTEGER) AS zone_id,
  Zone AS zone,
  Borough AS borough,
  service_zone
unique:
  key: [zone_id]
  keep: last
