"""Runs a script in Spark's local mode. Arguments: its file and the threads."""

import json
import os
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

from bench.harness import process_usage

if __name__ == "__main__":
    threads = int(sys.argv[2])
    os.environ |= {"JAVA_HOME": f"{sys.prefix}/lib/jvm", "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.master": f"local[{threads}]",
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": os.getcwd(),
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(8 * threads),
        "spark.sql.parquet.compression.codec": "zstd",
        "spark.sql.parser.escapedStringLiterals": "true",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.range(1000).selectExpr("sum(id)").collect()
    java = spark.sparkContext._jvm.ProcessHandle.current().pid()
    start, cpu_before = time.perf_counter(), process_usage(java)[0]
    for statement in Path(sys.argv[1]).read_text().split(";\n"):
        spark.sql(statement).collect()
    cpu, peak = process_usage(java)
    print(json.dumps([time.perf_counter() - start, cpu - cpu_before, peak]))
    spark.stop()
