"""The checksum of a record. The folder's digest is made of these."""

import msgspec
from xxhash import xxh3_64_intdigest

from pps_sync.formats.records import Record

encode_sorted = msgspec.json.Encoder(order="sorted").encode


def checksum_of(record: Record) -> int:
    r, fields = record, encode_sorted(record.fields).decode()
    return checksum(r.id, r.family, r.kind, r.ns, r.t, r.title, r.text, fields)


def checksum(*content: object) -> int:
    return xxh3_64_intdigest(encode_sorted(content)) >> 1
