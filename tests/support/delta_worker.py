"""Runs in the environment of delta-rs and Polars, and answers support/delta_rs.py.

Requests and replies are pickles on stdin and stdout.
"""

import operator
import os
import pickle
import sys
import traceback

import deltalake
import polars as pl
import pyarrow as pa

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# delta-rs 1.5 applies a deletion vector to rows that DataFusion has already filtered or reordered
# (delta-io/delta-rs pull request 4692). docs/readers.md gives users these settings.
IN_FILE_ORDER = (
    "target_partitions = 1",
    "parquet.pushdown_filters = false",
    "parquet.pruning = false",
    "parquet.enable_page_index = false",
)


def query(location, sql, version, options):
    table = deltalake.DeltaTable(location, version=version, storage_options=options)
    builder = deltalake.QueryBuilder()
    if "deletionVectors" in (table.protocol().reader_features or []):
        for setting in IN_FILE_ORDER:
            builder.execute(f"SET datafusion.execution.{setting}").read_all()
    return pa.table(builder.register("t", table).execute(sql).read_all())


def polars(location, where, version, options):
    frame = pl.scan_delta(location, version=version, storage_options=options)
    for column, op, value in where:
        if value is None:
            frame = frame.filter(pl.col(column).is_null() == (op == "="))
        else:
            frame = frame.filter(OPERATORS[op](pl.col(column), value))
    return frame.collect().to_arrow()


def execute(code, variables):
    scope = {"deltalake": deltalake, "pl": pl, "pa": pa, **variables}
    exec(code, scope)
    return scope.get("result")


def main():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get between the replies.
    functions = {function.__name__: function for function in (query, polars, execute)}
    while sys.stdin.buffer.peek(1):
        name, args = pickle.load(sys.stdin.buffer)
        try:
            reply = pickle.dumps((True, functions[name](*args)))
        except BaseException:  # A Rust panic is not an Exception.
            reply = pickle.dumps((False, traceback.format_exc()))
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    main()
