description: Each rule lets its limit pass, and catches the first value beyond it.
defaults:
  bronze.trips:
    _source_file: landing/yellow_tripdata_2025-06.parquet
    VendorID: 2
    tpep_pickup_datetime: 2025-06-10 08:00:00
    tpep_dropoff_datetime: 2025-06-10 08:15:00
    PULocationID: 161
    DOLocationID: 237
    passenger_count: 1
    trip_distance: 2.5
    RatecodeID: 1
    payment_type: 1
    fare_amount: 14.2
    extra: 0.0
    mta_tax: 0.5
    tip_amount: 3.0
    tolls_amount: 0.0
    improvement_surcharge: 1.0
    total_amount: 18.7
given:
  bronze.trips:
    - {fare_amount: 0.0}
    - {fare_amount: -0.01}
    - {trip_distance: 0.0, fare_amount: 20.0}
    - {trip_distance: 0.0, fare_amount: 20.01}
    - {tpep_dropoff_datetime: 2025-06-10 11:00:00}
    - {tpep_dropoff_datetime: 2025-06-10 11:00:01}
    - {tpep_dropoff_datetime: 2025-06-10 08:00:00}
    - {tpep_dropoff_datetime: 2025-06-10 07:59:59}
    - {tpep_pickup_datetime: 2025-06-30 23:59:59, tpep_dropoff_datetime: 2025-07-01 00:10:00}
    - {tpep_pickup_datetime: 2025-07-01 00:00:00, tpep_dropoff_datetime: 2025-07-01 00:10:00}
    - {trip_distance: 200.0}
    - {trip_distance: 200.01}
    - {passenger_count: 1}
    - {passenger_count: 2}  # The same trip: passengers are no part of the key.
fates:
  silver.trips:
    - kept
    - quarantined: [negative_fare]
    - kept
    - quarantined: [zero_distance_with_fare]
    - kept
    - quarantined: [over_three_hours]
    - kept
    - quarantined: [dropoff_before_pickup]
    - kept
    - quarantined: [outside_file_month]
    - kept
    - quarantined: [impossible_distance]
    - kept
    - duplicate
