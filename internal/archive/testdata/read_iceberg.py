"""Reads Iceberg tables with engines that share no code with the provider.

Each line of input asks for one table, and each line of output has its rows with every value as text:
dates in days and times in microseconds since 1970, floats by their bits, and bytes in hexadecimal.
"""

import json
import os
import struct
import sys
from decimal import Decimal

import polars
import pyarrow
from pyiceberg.table import StaticTable

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]


def text_of(value):
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "NaN" if value != value else struct.pack(">d", value).hex()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        return value.hex()
    return str(value)


def values_of(column):
    """Python's own dates end with the year 9999."""
    if pyarrow.types.is_date32(column.type):
        column = column.cast(pyarrow.int32())
    elif pyarrow.types.is_timestamp(column.type):
        assert column.type.unit == "us", column.type
        column = column.cast(pyarrow.int64())
    return [text_of(value) for value in column.to_pylist()]


def rows_of(arrow):
    return [dict(zip(arrow.column_names, row)) for row in zip(*map(values_of, arrow.columns))]


def answer(request):
    table = StaticTable.from_metadata(request["Metadata"], {"s3.endpoint": ENDPOINT, "s3.region": os.environ["AWS_REGION"]})
    scan = table.scan(row_filter=request["Filter"] or "true")
    if request["Reader"] == "PyIceberg":
        return {"Rows": rows_of(scan.to_arrow()), "Files": len(scan.plan_files())}
    storage = {"aws_endpoint_url": ENDPOINT, "aws_allow_http": "true"}
    # Left to itself, Polars falls back on PyIceberg for what it cannot read.
    frame = polars.scan_iceberg(table, storage_options=storage, reader_override="native").collect()
    return {"Rows": rows_of(frame.to_arrow())}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
