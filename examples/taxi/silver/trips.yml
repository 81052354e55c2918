description: One row for each believable trip, with money as decimals.
from: bronze.trips

# Yellow files name their times tpep_, and green files lpep_. The fees began in different years.
optional:
  tpep_pickup_datetime: TIMESTAMP
  tpep_dropoff_datetime: TIMESTAMP
  lpep_pickup_datetime: TIMESTAMP
  lpep_dropoff_datetime: TIMESTAMP
  congestion_surcharge: DOUBLE
  airport_fee: DOUBLE
  cbd_congestion_fee: DOUBLE
ignore: [ehail_fee, trip_type, store_and_fwd_flag]

select: |
  CAST(VendorID AS INTEGER) AS vendor_id,
  coalesce(tpep_pickup_datetime, lpep_pickup_datetime) AS pickup_at,
  coalesce(tpep_dropoff_datetime, lpep_dropoff_datetime) AS dropoff_at,
  CAST(PULocationID AS INTEGER) AS pickup_zone_id,
  CAST(DOLocationID AS INTEGER) AS dropoff_zone_id,
  CAST(passenger_count AS INTEGER) AS passengers,
  trip_distance,
  CAST(RatecodeID AS INTEGER) AS rate_code,
  CAST(payment_type AS INTEGER) AS payment_type,
  CAST(fare_amount AS DECIMAL(10, 2)) AS fare,
  CAST(extra AS DECIMAL(10, 2)) AS extra,
  CAST(mta_tax AS DECIMAL(10, 2)) AS mta_tax,
  CAST(tip_amount AS DECIMAL(10, 2)) AS tip,
  CAST(tolls_amount AS DECIMAL(10, 2)) AS tolls,
  CAST(improvement_surcharge AS DECIMAL(10, 2)) AS improvement_surcharge,
  CAST(congestion_surcharge AS DECIMAL(10, 2)) AS congestion_surcharge,
  CAST(airport_fee AS DECIMAL(10, 2)) AS airport_fee,
  CAST(cbd_congestion_fee AS DECIMAL(10, 2)) AS cbd_congestion_fee,
  CAST(total_amount AS DECIMAL(10, 2)) AS total

# The files have no trip id, so a trip is known by what the meter recorded.
unique:
  key: [vendor_id, pickup_at, dropoff_at, trip_distance, fare, pickup_zone_id, dropoff_zone_id]

partition_by: [month(pickup_at)]

rules:
  - name: zero_passengers
    description: The driver entered no count, so it is unknown rather than zero.
    when: passengers = 0
    then: fix
    set: {passengers: NULL}
  - name: negative_fare
    description: A refund or a voided trip, which would be subtracted from revenue.
    when: fare < 0
    then: quarantine
  - name: zero_distance_with_fare
    description: More than 20 dollars for going nowhere.
    when: trip_distance = 0 AND fare > 20
    then: quarantine
  - name: over_three_hours
    description: Usually a meter that was left running.
    when: dropoff_at > pickup_at + INTERVAL 3 HOUR
    then: quarantine
  - name: dropoff_before_pickup
    description: The trip ends before it starts.
    when: dropoff_at < pickup_at
    then: quarantine
  - name: outside_file_month
    description: The pickup is not in the month that the file is named for.
    when: |
      CAST(date_trunc('month', pickup_at) AS DATE)
        <> TRY_CAST(regexp_extract(_source_file, '_(\d{4}-\d{2})[^/]*$', 1) || '-01' AS DATE)
    then: quarantine
  - name: impossible_distance
    description: A few trips of thousands of miles are enough to move an average.
    when: trip_distance > 200
    then: quarantine

checks:
  - {name: mostly_clean, max_quarantine_rate: 25%, then: warn}
