"""Writes a made-up recording to stdout.

perf [KEY=VALUE...]   three threads on two CPUs; event 0 has 60 samples of period 1000, event 1 30 of 7
i915 [KEY=VALUE...]   ten reports a millisecond apart; counter i rises by `step` + i in each
xml                   a metric set for the i915 recording
"""
import struct
import subprocess
import sys

OPTIONS = dict(word.split("=") for word in sys.argv[2:])
IP, TID, TIME, ADDR, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, IDENTIFIER = (1 << bit for bit in (0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 16))


def option(name, default):
    return int(OPTIONS.get(name, str(default)), 0)


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def record(kind, body, misc=0):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def perf_attr(event, layout):
    size = option("attr", 128)
    flags = 1 << 18 | ("clock" in OPTIONS) << 25
    attr = struct.pack("<II", 1, size) + words(event * 2, (1000, 7)[event], layout, 0, flags) + bytes(44)
    return (attr + struct.pack("<i", option("clock", 0))).ljust(128, b"\0").ljust(size, b"\xff")[:size]


def perf_records(layout):
    def fields(order, **values):
        known = {TID: 10 | values["tid"] << 32, TIME: values["time"], ID: values["id"], IDENTIFIER: values["id"], CPU: values["tid"] % 2, PERIOD: values.get("period")}
        return words(*(known.get(bit, 0x1000) for bit in order if layout & bit))

    for number in range(90):
        event, tid = int(number % 3 == 2), 10 + number // 30
        # Times run backwards, as they can between CPUs.
        body = fields((IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD), tid=tid, time=10**9 - number * 10**6, id=100 + event, period=(1000, 7)[event])
        yield record(9, body + (words(3, 2**64 - 512, 0x1000, 0x2000) if layout & CALLCHAIN else b"") + (struct.pack("<II", 4, 0) if layout & RAW else b""), 2)
    trailer = (TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER)
    for tid, name, time in ((10, b"late", 2), (10, b"early", 1), (11, b"<b>\xff", 1)):
        yield record(3, struct.pack("<II", 10, tid) + name.ljust(8, b"\0") + fields(trailer, tid=tid, time=time, id=101))
    yield record(2, words(100, 5) + fields(trailer, tid=10, time=5, id=100))
    yield record(71, words(24) + bytes(32)) + b"\xff" * 24


def compressed(data, kind):
    packed = subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout
    for start in range(0, len(packed), 100):
        part = packed[start:start + 100]
        yield record(83, words(len(part)) + part) if kind == 83 else struct.pack("<IHH", 81, 0, 8 + len(part)) + part


def perf():
    layout = option("layout", IP | TID | TIME | ID | CPU | PERIOD | CALLCHAIN)
    records = list(perf_records(layout))
    if "zstd" in OPTIONS:
        records = list(compressed(b"".join(records[:-1]), option("zstd", 0)))
    data, attrs = b"".join(records), [perf_attr(event, layout) for event in (0, 1)]
    if option("pipe", 0):
        return b"PERFILE2" + words(16) + b"".join(record(64, attr + words(100 + event)) for event, attr in enumerate(attrs)) + data
    table = b"".join(attr + words(104 + 8 * event, 8) for event, attr in enumerate(attrs))
    start, name = 120 + len(table), struct.pack("<I", 8) + b"example\0"
    header = b"PERFILE2" + words(104, len(table) // 2, 120, len(table), start, len(data), 0, 0, 1 << 3, 0, 0, 0)
    return header + words(100, 101) + table + data + words(start + len(data) + 16, len(name)) + name


def i915():
    hertz, first, shift, layout = 12000000, option("ticks", 2**33), option("shift", 0), option("format", 10)
    device = struct.pack("<Q7I256s40sI", hertz, option("id", 0x1912), 0, 300, 1100, 0, 0, layout, b"RenderBasic", b"1234", 0)
    topology = struct.pack("<8H", 0, 1, 3, 8, 1, 1, 2, 1) + bytes([1, 7, 255, 255, 255])

    def correlation(ms):
        return record(65539, words(10**12 + ms * 10**6, (first + ms * 12000) % 2**36))

    def report(number):
        body = bytearray(256)
        struct.pack_into("<4I", body, 0, 1 << 16, ((first + number * 12000) << shift) % 2**32, 1 + number // 4, number * 1000)
        for i in range(36):
            value = 2**40 - 500 + number * (option("step", 100) + i)
            struct.pack_into("<I", body, 16 + 4 * i, value % 2**32)
            if i < 32 and (layout == 10 or 4 <= i < 24 or i >= 28):
                body[160 + i] = value >> 32 & 255
        return record(1, bytes(body))

    head = record(65536, words(option("version", 1))) + record(65537, device) + record(65538, topology) + correlation(0)
    return head + b"".join(report(number) for number in range(1, 11)) + record(2, b"") * option("lost", 0) + correlation(11)


def xml():
    counters = {"Ns": ("uint64", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV", "true"),
                "Busy": ("float", "A 0 READ 100 UMUL GPU_CLOCK 0 READ FDIV $EuCoresTotalCount FDIV", "$SubsliceMask 0x4 AND"),
                "Twice": ("uint64", OPTIONS.get("equation", "$Ns 2 UMUL"), "true"),
                "Absent": ("uint64", "1", "$SliceMask 2 AND")}
    body = "".join(f'<counter symbol_name="{name}" data_type="{kind}" equation="{equation}" availability="{when}"/>\n' for name, (kind, equation, when) in counters.items())
    return f'<metrics>\n<set symbol_name="RenderBasic" hw_config_guid="1234">\n{body}</set>\n</metrics>\n'.encode()


sys.stdout.buffer.write({"perf": perf, "i915": i915, "xml": xml}[sys.argv[1]]())
