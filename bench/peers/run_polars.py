"""Both pipelines in Polars, into Delta tables. Arguments: the example's name and its Parquet file.

Polars has no md5, so a ride's id is its own 64-bit hash, which is cheaper to make and to store.
"""

import re
import shutil
import sys
from pathlib import Path

import polars as pl
from deltalake import WriterProperties, convert_to_deltalake, write_deltalake
from polars import col

from bench.peers.stopwatch import timed


def to_money(amount: pl.Expr) -> pl.Expr:
    """This Polars cuts off the digits past the cents, so 4.35 would become 4.34."""
    return (amount + amount.sign() * 0.001).cast(pl.Decimal(10, 2))


def write(rows: pl.LazyFrame, table: str, partition_by: str | None = None) -> None:
    properties = WriterProperties(compression="ZSTD", compression_level=1)
    data = rows.collect().to_arrow()
    write_deltalake(
        table, data, partition_by=partition_by, engine="rust", writer_properties=properties
    )


def adopt(source: Path) -> pl.LazyFrame:
    Path("bronze").mkdir()
    copy = shutil.copy(source, "bronze")
    convert_to_deltalake("bronze")
    return pl.scan_parquet(copy)


def names_of(rules: dict[str, pl.Expr]) -> pl.Expr:
    names = [pl.when(test).then(pl.lit(name)) for name, test in rules.items()]
    joined = pl.concat_str(names, separator="|", ignore_nulls=True)
    return pl.when(pl.any_horizontal(rules.values())).then(joined)


def rides(source: Path) -> None:
    pickup, dropoff = col("pickup_datetime"), col("dropoff_datetime")
    miles, fare, minutes = (
        col("trip_miles"),
        col("base_passenger_fare"),
        col("trip_duration_minutes"),
    )
    key = [
        "hvfhs_license_num",
        "pickup_datetime",
        "dropoff_datetime",
        "PULocationID",
        "DOLocationID",
    ]
    fees = [
        "tolls",
        "bcf",
        "sales_tax",
        "congestion_surcharge",
        "airport_fee",
        "cbd_congestion_fee",
    ]
    options = ["shared_request", "shared_match", "access_a_ride", "wav_request", "wav_match"]
    flags = {
        "NULL_PICKUP_DT": pickup.is_null(),
        "NULL_DROPOFF_DT": dropoff.is_null(),
        "NEGATIVE_DURATION": dropoff <= pickup,
        "NON_POSITIVE_MILES": miles <= 0,
        "NEGATIVE_FARE": fare < 0,
        "TRIP_OVER_8H": minutes > 480,
        "TRIP_OVER_500MI": miles > 500,
    }
    silver = (
        adopt(source)
        .filter(pl.struct(key).is_first_distinct())
        .with_columns(
            *[(col(f"{name}_flag") == "Y").alias(f"is_{name}") for name in options],
            trip_id=pl.struct(key).hash().reinterpret(signed=True),
            trip_duration_minutes=(dropoff - pickup).dt.total_seconds() / 60,
            fare_per_mile=pl.when(miles > 0).then(fare / miles),
            total_amount=pl.sum_horizontal(fare, "tips", *fees),
            pickup_date=pickup.dt.date(),
        )
        .drop(f"{name}_flag" for name in options)
        .with_columns(dq_flags=names_of(flags))
        .with_columns(dq_passed=col("dq_flags").is_null())
        .collect()
        .lazy()
    )
    write(silver, "silver/rides", "pickup_date")
    daily = silver.group_by("pickup_date", "dq_passed", "dq_flags").agg(
        trip_count=pl.len().cast(pl.Int64),
        miles=miles.sum(),
        trips_with_miles=miles.count(),
        minutes=pl.when(minutes.count() > 0).then(minutes.sum()),
        trips_with_minutes=minutes.count(),
        fares=fare.sum(),
        trips_with_fare=fare.count(),
    )
    daily = daily.collect().lazy()
    write(daily, "gold/daily_quality")
    report = daily.group_by("dq_passed", "dq_flags").agg(
        col("trip_count").sum(),
        avg_miles=col("miles").sum() / col("trips_with_miles").sum(),
        avg_duration_min=(col("minutes").sum() / col("trips_with_minutes").sum()).fill_nan(None),
        avg_fare=col("fares").sum() / col("trips_with_fare").sum(),
    )
    share = 100 * col("trip_count") / col("trip_count").sum()
    write(report.with_columns(percent_of_trips=share), "gold/quality_report")
    summary = (
        silver.filter("dq_passed")
        .group_by("pickup_date", "hvfhs_license_num")
        .agg(
            total_trips=pl.len(),
            total_shared_trips=col("is_shared_request").sum(),
            total_wav_trips=col("is_wav_request").sum(),
            total_miles=miles.sum().round(4),
            avg_miles_per_trip=miles.mean(),
            total_trip_minutes=minutes.sum().round(2),
            avg_trip_minutes=minutes.mean(),
            total_base_fare=fare.sum().round(2),
            total_tolls=col("tolls").sum().round(2),
            total_tips=col("tips").sum().round(2),
            total_driver_pay=col("driver_pay").sum().round(2),
            total_amount=col("total_amount").sum().round(2),
            avg_fare_per_trip=fare.mean(),
            avg_fare_per_mile=col("fare_per_mile").mean(),
        )
    )
    write(summary, "gold/daily_summary")


def judged_trips(source: Path) -> pl.LazyFrame:
    money = {"fare": "fare_amount", "tip": "tip_amount", "tolls": "tolls_amount"}
    money |= {"total": "total_amount", "airport_fee": "Airport_fee"}
    same = [
        "extra",
        "mta_tax",
        "improvement_surcharge",
        "congestion_surcharge",
        "cbd_congestion_fee",
    ]
    money |= {name: name for name in same}
    whole = {"vendor_id": "VendorID", "rate_code": "RatecodeID", "payment_type": "payment_type"}
    whole |= {"pickup_zone_id": "PULocationID", "dropoff_zone_id": "DOLocationID"}
    pickup, dropoff, fare = col("pickup_at"), col("dropoff_at"), col("fare")
    year, month = map(int, re.findall(r"\d+", source.name))
    rules = {
        "negative_fare": fare < 0,
        "zero_distance_with_fare": (col("trip_distance") == 0) & (fare > 20),
        "over_three_hours": dropoff > pickup + pl.duration(hours=3),
        "dropoff_before_pickup": dropoff < pickup,
        "outside_file_month": col("part") != pl.date(year, month, 1),
        "impossible_distance": col("trip_distance") > 200,
    }
    return (
        adopt(source)
        .select(
            "trip_distance",
            *[to_money(col(given)).alias(name) for name, given in money.items()],
            *[col(given).cast(pl.Int32).alias(name) for name, given in whole.items()],
            passengers=col("passenger_count").cast(pl.Int32).replace(0, None),
            pickup_at="tpep_pickup_datetime",
            dropoff_at="tpep_dropoff_datetime",
            part=col("tpep_pickup_datetime").dt.date().dt.month_start(),
        )
        .with_columns(_reasons=names_of(rules))
    )


def taxi(source: Path) -> None:
    judged = judged_trips(source).collect().lazy()
    write(judged.filter(col("_reasons").is_not_null()), "silver/trips_quarantine")
    key = ["vendor_id", "pickup_at", "dropoff_at", "trip_distance", "fare"]
    first = pl.struct(*key, "pickup_zone_id", "dropoff_zone_id").is_first_distinct()
    silver = (
        judged.filter(col("_reasons").is_null()).filter(first).drop("_reasons").collect().lazy()
    )
    write(silver, "silver/trips", "part")
    pickup = col("pickup_at").dt
    trips = silver.with_columns(pickup_date=pickup.date())
    revenue = trips.group_by("pickup_date", "vendor_id").agg(
        trips=pl.len(), revenue=(col("total") - col("tolls")).sum()
    )
    write(revenue, "gold/revenue_by_vendor")
    payment = col("payment_type").replace_strict({1: "card", 2: "cash"}, default="other")
    tips = trips.group_by("pickup_date", payment=payment).agg(
        trips=pl.len(), fares=col("fare").sum(), tips=col("tip").sum()
    )
    write(tips, "gold/tips_by_payment")
    zones = pl.scan_csv(source.with_name("taxi_zone_lookup.csv")).select(
        zone_id=col("LocationID").cast(pl.Int32), zone="Zone", borough="Borough"
    )
    hour_of_week = (col("pickup_date").dt.weekday().cast(pl.Int32) - 1) * 24 + col("pickup_hour")
    hour = col("pickup_date").dt.combine(pl.time(col("pickup_hour")))
    demand = (
        trips.group_by("pickup_date", pickup_hour=pickup.hour(), zone_id="pickup_zone_id")
        .agg(pickups=pl.len())
        .join(zones, on="zone_id", how="left")
        .with_columns(hour_of_week=hour_of_week, weekday_hour=hour.dt.strftime("%a %H:00"))
    )
    write(demand, "gold/zone_demand")


if __name__ == "__main__":
    with timed():
        {"rides": rides, "taxi": taxi}[sys.argv[1]](Path(sys.argv[2]))
