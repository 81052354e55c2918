description: Each ride once. Doubtful rides stay, marked in dq_flags, so that they can be audited.
from: bronze.rides
optional:
  cbd_congestion_fee: DOUBLE  # charged since 2025

select: |
  md5(hvfhs_license_num || CAST(pickup_datetime AS VARCHAR) || CAST(dropoff_datetime AS VARCHAR)
      || CAST(PULocationID AS VARCHAR) || CAST(DOLocationID AS VARCHAR)) AS trip_id,
  hvfhs_license_num, dispatching_base_num, originating_base_num,
  request_datetime, on_scene_datetime, pickup_datetime, dropoff_datetime,
  PULocationID, DOLocationID, trip_miles, trip_time,
  base_passenger_fare, tolls, bcf, sales_tax, congestion_surcharge, airport_fee,
  tips, driver_pay, cbd_congestion_fee,
  shared_request_flag = 'Y' AS is_shared_request,
  shared_match_flag = 'Y' AS is_shared_match,
  access_a_ride_flag = 'Y' AS is_access_a_ride,
  wav_request_flag = 'Y' AS is_wav_request,
  wav_match_flag = 'Y' AS is_wav_match,
  date_diff('second', pickup_datetime, dropoff_datetime) / 60 AS trip_duration_minutes,
  CASE WHEN trip_miles > 0 THEN base_passenger_fare / trip_miles END AS fare_per_mile,
  coalesce(base_passenger_fare, 0) + coalesce(tolls, 0) + coalesce(bcf, 0) + coalesce(sales_tax, 0)
    + coalesce(congestion_surcharge, 0) + coalesce(airport_fee, 0) + coalesce(tips, 0)
    + coalesce(cbd_congestion_fee, 0) AS total_amount

unique:
  key: [hvfhs_license_num, pickup_datetime, dropoff_datetime, PULocationID, DOLocationID]
  keep: first

partition_by: [day(pickup_datetime)]

rules:
  - {name: NULL_PICKUP_DT, when: pickup_datetime IS NULL, then: flag}
  - {name: NULL_DROPOFF_DT, when: dropoff_datetime IS NULL, then: flag}
  - {name: NEGATIVE_DURATION, when: dropoff_datetime <= pickup_datetime, then: flag}
  - {name: NON_POSITIVE_MILES, when: trip_miles <= 0, then: flag}
  - {name: NEGATIVE_FARE, when: base_passenger_fare < 0, then: flag}
  - {name: TRIP_OVER_8H, when: trip_duration_minutes > 8 * 60, then: flag}
  - {name: TRIP_OVER_500MI, when: trip_miles > 500, then: flag}
