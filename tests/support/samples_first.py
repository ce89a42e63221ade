"""Rewrites a perf.data file so that its samples come before all other records, in one round."""
import pathlib
import struct
import sys

path = pathlib.Path(sys.argv[1])
data = bytearray(path.read_bytes())
start, size = struct.unpack_from("<QQ", data, 40)
records, at = [], start
while at < start + size:
    kind, _, length = struct.unpack_from("<IHH", data, at)
    records.append((kind, data[at:at + length]))
    at += length
SAMPLE, FINISHED_ROUND = 9, 68
records.sort(key=lambda record: {SAMPLE: 0, FINISHED_ROUND: 2}.get(record[0], 1))
data[start:at] = b"".join(body for _, body in records)
path.write_bytes(data)
