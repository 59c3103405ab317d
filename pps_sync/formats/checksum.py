"""The checksum of a record. The folder's digest is made of these."""

import msgspec
from xxhash import xxh3_64_intdigest

from pps_sync.formats.records import Record

# The field of a note that version 0.1 read in another way. It holds the checksum of that reading,
# which counts in the digest, so that both versions reach the same one.
FIRST_CHECKSUM = "first_checksum"

encode_sorted = msgspec.json.Encoder(order="sorted").encode


def checksum_of(record: Record) -> int:
    r, fields = record, encode_sorted(record.fields).decode()
    return checksum(r.id, r.family, r.kind, r.ns, r.t, r.title, r.text, fields)


def checksum(*content: object) -> int:
    return xxh3_64_intdigest(encode_sorted(content)) >> 1
