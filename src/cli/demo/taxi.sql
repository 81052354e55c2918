-- Synthetic yellow-taxi trips. The shares of faults are those of the real June 2025.
-- generator.cc defines chance, pick, bell, source_row, moment and zone.
WITH draws AS (
  SELECT source_row(range, 0.00011) AS id FROM range(${rows})
), trips AS (
  SELECT
    id,
    chance(id, 1) AS fault,
    chance(id, 2) AS kind,
    moment(id) AS started,
    zone(id, 3) AS origin,
    zone(id, 4) AS destination,
    origin IN (132, 138) AS airport,
    round(CASE WHEN airport THEN CASE origin WHEN 132 THEN 16 ELSE 9.5 END * exp(0.25 * bell(id, 5))
               ELSE 1.8 * exp(0.8 * bell(id, 5)) END, 2) AS miles,
    CASE WHEN hour(started) < 6 THEN 17 WHEN hour(started) BETWEEN 9 AND 18 THEN 8.5 ELSE 11.5 END
      * (0.85 + miles / 12) AS speed,
    (60 + 3600 * miles / speed * exp(0.22 * bell(id, 6)))::INTEGER AS seconds,
    CASE WHEN kind < 0.24 THEN 0 WHEN kind < 0.88 THEN 1 WHEN kind < 0.975 THEN 2
         WHEN kind < 0.982 THEN 3 ELSE 4 END AS payment
  FROM draws
), priced AS (
  SELECT
    *,
    fault BETWEEN 0.064 AND 0.07675 AS stood_still,
    CASE WHEN fault < 0.0637 THEN -1 ELSE 1 END AS sign,
    sign * CASE WHEN stood_still THEN 21 + 0.7 * round(70 * chance(id, 7))
                WHEN origin = 132 AND miles > 15 THEN 70
                ELSE round(3 + 0.7 * round(4.2 * miles + seconds / 130), 2) END AS fare,
    sign * CASE WHEN hour(started) BETWEEN 16 AND 19 THEN 2.5
                WHEN hour(started) NOT BETWEEN 6 AND 19 THEN 1 ELSE 0 END::DOUBLE AS night,
    sign * CASE WHEN airport AND chance(id, 8) < 0.65 THEN 6.94 ELSE 0 END::DOUBLE AS toll,
    sign * CASE WHEN chance(id, 9) < 0.92 THEN 2.5 ELSE 0 END::DOUBLE AS congestion,
    sign * CASE WHEN airport THEN 1.75 ELSE 0 END::DOUBLE AS airport_charge,
    sign * CASE WHEN chance(id, 9) < 0.72 THEN 0.75 ELSE 0 END::DOUBLE AS district,
    fare + night + toll + congestion + airport_charge + district + sign * 1.5 AS bill,
    CASE WHEN sign = 1 AND (payment = 1 OR payment = 0 AND kind < 0.03)
         THEN round(bill * [0, 0.1, 0.15, 0.2, 0.2, 0.2, 0.2, 0.2, 0.25, 0.3][pick(id, 10, 10)], 2)
         ELSE 0 END AS tip,
    CASE WHEN fault BETWEEN 0.08 AND 0.0800023 THEN started - INTERVAL 17 YEAR
         WHEN fault BETWEEN 0.081 AND 0.0810023 THEN started + INTERVAL 32 DAY
         ELSE started END AS pickup
  FROM trips
)
SELECT
  CASE WHEN chance(id, 11) < 0.78 THEN 2 WHEN chance(id, 11) < 0.985 THEN 1 ELSE 7 END AS VendorID,
  pickup AS tpep_pickup_datetime,
  pickup + to_seconds(CASE WHEN fault BETWEEN 0.082 AND 0.08232 THEN 86000 - seconds
                           WHEN fault BETWEEN 0.083 AND 0.083053 THEN -1 - seconds % 60
                           ELSE seconds END) AS tpep_dropoff_datetime,
  CASE WHEN payment = 0 THEN NULL WHEN chance(id, 12) < 0.007 THEN 0
       ELSE [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4][pick(id, 13, 16)]
       END::BIGINT AS passenger_count,
  CASE WHEN stood_still THEN 0
       WHEN fault BETWEEN 0.084 AND 0.08404 THEN round(1000 + 250000 * chance(id, 14), 2)
       ELSE miles END AS trip_distance,
  CASE WHEN payment = 0 THEN NULL WHEN abs(fare) = 70 THEN 2 ELSE 1 END::BIGINT AS RatecodeID,
  CASE WHEN payment = 0 THEN NULL WHEN chance(id, 15) < 0.002 THEN 'Y' ELSE 'N'
       END AS store_and_fwd_flag,
  origin AS PULocationID,
  destination AS DOLocationID,
  payment::BIGINT AS payment_type,
  round(fare, 2) AS fare_amount,
  night + 0 AS extra,
  sign * 0.5::DOUBLE AS mta_tax,
  tip AS tip_amount,
  toll + 0 AS tolls_amount,
  sign::DOUBLE AS improvement_surcharge,
  round(bill + tip, 2) AS total_amount,
  CASE WHEN payment <> 0 THEN congestion + 0 END AS congestion_surcharge,
  CASE WHEN payment <> 0 THEN airport_charge + 0 END AS Airport_fee,
  district + 0 AS cbd_congestion_fee
FROM priced
