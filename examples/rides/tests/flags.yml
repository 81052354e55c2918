description: A doubtful ride stays in silver with its flags, and is left out of the daily summary.
defaults:
  bronze.rides:
    hvfhs_license_num: HV0003
    dispatching_base_num: B03404
    originating_base_num: B03404
    request_datetime: 2026-01-05 07:55:00
    on_scene_datetime: 2026-01-05 07:59:00
    pickup_datetime: 2026-01-05 08:00:00
    dropoff_datetime: 2026-01-05 08:30:00
    PULocationID: 1
    DOLocationID: 132
    trip_miles: 10.0
    trip_time: 1800
    base_passenger_fare: 40.0
    tolls: 0.0
    bcf: 1.0
    sales_tax: 3.5
    congestion_surcharge: 0.0
    airport_fee: 2.5
    tips: 5.0
    driver_pay: 30.0
    shared_request_flag: N
    shared_match_flag: N
    access_a_ride_flag: N
    wav_request_flag: N
    wav_match_flag: N
given:
  bronze.rides:
    - {PULocationID: 1}
    - {PULocationID: 1, tips: 9.0}  # The same ride again. The first copy stands.
    - {PULocationID: 2, trip_miles: 0.0, base_passenger_fare: -1.0}
    - {PULocationID: 3, dropoff_datetime: 2026-01-05 16:00:01}
    - {PULocationID: 4, dropoff_datetime: null}
expect:
  silver.rides:
    - {PULocationID: 1, dq_passed: true, dq_flags: null}
    - {PULocationID: 2, dq_passed: false, dq_flags: NON_POSITIVE_MILES|NEGATIVE_FARE}
    - {PULocationID: 3, dq_passed: false, dq_flags: TRIP_OVER_8H}
    - {PULocationID: 4, dq_passed: false, dq_flags: NULL_DROPOFF_DT}
  gold.daily_summary:
    - {pickup_date: 2026-01-05, total_trips: 1, total_amount: 52.0, avg_fare_per_mile: 4.0}
