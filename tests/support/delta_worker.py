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


def query(location, sql, version, options):
    table = deltalake.DeltaTable(location, version=version, storage_options=options)
    builder = deltalake.QueryBuilder()
    if "deletionVectors" in (table.protocol().reader_features or []):
        # delta-rs 1.5 applies a vector to rows that DataFusion has already filtered or reordered.
        # This is the way round it that docs/readers.md gives.
        builder.execute("SET datafusion.execution.target_partitions = 1").read_all()
        builder.register("stored", table)
        builder.execute(f"CREATE VIEW t AS SELECT * FROM stored LIMIT {2**62}").read_all()
    else:
        builder.register("t", table)
    return pa.table(builder.execute(sql).read_all())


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
