description: The report averages over rides, so a busy day weighs more than a quiet one.
defaults:
  silver.rides: {dq_passed: true, dq_flags: null, trip_duration_minutes: 10.0, base_passenger_fare: 9.0}
given:
  silver.rides:
    - {pickup_datetime: 2026-01-05 08:00:00, trip_miles: 1.0}
    - {pickup_datetime: 2026-01-05 09:00:00, trip_miles: 1.0}
    - {pickup_datetime: 2026-01-06 08:00:00, trip_miles: 7.0}
    - {pickup_datetime: 2026-01-06 09:00:00, trip_miles: 0.0, dq_passed: false, dq_flags: NON_POSITIVE_MILES}
expect:
  gold.quality_report:
    - {dq_flags: null, trip_count: 3, percent_of_trips: 75.0, avg_miles: 3.0}
    - {dq_flags: NON_POSITIVE_MILES, trip_count: 1, percent_of_trips: 25.0, avg_miles: 0.0}
