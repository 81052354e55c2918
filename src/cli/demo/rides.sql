-- Synthetic high-volume rides, with a few faults of each kind that examples/rides flags.
-- generator.cc defines chance, pick, bell, source_row, moment and zone.
WITH draws AS (
  SELECT source_row(range, 0.001) AS id FROM range(${rows})
), trips AS (
  SELECT
    id,
    chance(id, 1) AS fault,
    chance(id, 2) < 0.73 AS larger_company,
    chance(id, 7) AS options,
    moment(id) AS started,
    zone(id, 3) AS origin,
    zone(id, 4) AS destination,
    origin IN (132, 138) OR destination IN (132, 138) AS airport,
    round(CASE WHEN airport THEN 11 * exp(0.4 * bell(id, 5)) ELSE 2.8 * exp(0.85 * bell(id, 5)) END,
          2) AS miles,
    (120 + 3600 * miles / (10.5 + 0.8 * miles) * exp(0.25 * bell(id, 6)))::BIGINT AS seconds,
    (60 + 220 * exp(0.55 * bell(id, 8)))::INTEGER AS wait,
    round((4.5 + 1.9 * miles + 0.0105 * seconds) * exp(0.2 * bell(id, 9)), 2) AS fare,
    chance(id, 10) AS district
  FROM draws
)
SELECT
  CASE WHEN larger_company THEN 'HV0003' ELSE 'HV0005' END AS hvfhs_license_num,
  CASE WHEN larger_company THEN 'B03404' ELSE 'B03406' END AS dispatching_base_num,
  CASE WHEN larger_company THEN 'B03404' END AS originating_base_num,
  started - to_seconds(wait) AS request_datetime,
  CASE WHEN larger_company THEN started - to_seconds(pick(id, 11, 60)) END AS on_scene_datetime,
  CASE WHEN fault >= 0.000004 THEN started END AS pickup_datetime,
  CASE WHEN fault BETWEEN 0.001 AND 0.001004 THEN NULL
       WHEN fault BETWEEN 0.002 AND 0.00205 THEN started - to_seconds(seconds % 600)
       WHEN fault BETWEEN 0.003 AND 0.00302 THEN started + to_seconds(29000 + seconds)
       ELSE started + to_seconds(seconds) END AS dropoff_datetime,
  origin AS PULocationID,
  destination AS DOLocationID,
  CASE WHEN fault BETWEEN 0.004 AND 0.0042 OR fault BETWEEN 0.002 AND 0.00201 THEN 0
       WHEN fault BETWEEN 0.005 AND 0.005005 THEN round(501 + 40 * miles, 2)
       ELSE miles END AS trip_miles,
  seconds AS trip_time,
  CASE WHEN fault BETWEEN 0.006 AND 0.0063 THEN -fare ELSE fare END AS base_passenger_fare,
  CASE WHEN miles > 7 AND chance(id, 12) < 0.5 THEN 6.94 ELSE 0 END::DOUBLE AS tolls,
  round(fare * 0.025, 2) AS bcf,
  round(fare * 0.08875, 2) AS sales_tax,
  CASE WHEN district < 0.37 THEN 2.75 ELSE 0 END::DOUBLE AS congestion_surcharge,
  CASE WHEN airport THEN 2.5 ELSE 0 END::DOUBLE AS airport_fee,
  CASE WHEN chance(id, 13) < 0.1 THEN pick(id, 14, 5)
       WHEN chance(id, 13) < 0.19 THEN round(fare * 0.2, 2) ELSE 0 END AS tips,
  round(greatest(4, 1.36 * miles + 0.0097 * seconds), 2) AS driver_pay,
  CASE WHEN options < 0.03 THEN 'Y' ELSE 'N' END AS shared_request_flag,
  CASE WHEN options < 0.015 THEN 'Y' ELSE 'N' END AS shared_match_flag,
  CASE WHEN options BETWEEN 0.5 AND 0.501 THEN 'Y' ELSE 'N' END AS access_a_ride_flag,
  CASE WHEN options > 0.997 THEN 'Y' ELSE 'N' END AS wav_request_flag,
  CASE WHEN options > 0.9 THEN 'Y' ELSE 'N' END AS wav_match_flag,
  CASE WHEN district < 0.33 THEN 1.5 ELSE 0 END::DOUBLE AS cbd_congestion_fee
FROM trips
