"""Writes a made-up recording to stdout.

perf [KEY=VALUE...]   three threads on two CPUs; event 0 has 60 samples of period 1000, event 1 30 of 7
i915 [KEY=VALUE...]   ten reports a millisecond apart; counter i rises by `step` + i in each
xml                   a metric set for the i915 recording

In pipe mode, of a process that has mapped the files outer, middle and leaf:
lbr [KEY=VALUE...]    a sample in leaf and one in the kernel, with their callers in branch records
deferred [KEY=VALUE]  samples whose user call chains come after them, before them, and never
reused [KEY=VALUE...] one address means four files in turn, in records that a seed spreads over CPUs
names                 events that are named in different places, or nowhere
unread                records, fields and events that kpshim does not read
stat [KEY=VALUE...]   two intervals of 'perf stat record' on CPUs 2 and 5
"""
import random
import struct
import subprocess
import sys

OPTIONS = dict(word.split("=") for word in sys.argv[2:])
IP, TID, TIME, ADDR, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, IDENTIFIER = (1 << bit for bit in (0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 16))
BRANCHES, PLAIN = 1 << 11, IDENTIFIER | IP | TID | TIME | PERIOD
KERNEL_MARK, USER_MARK, DEFERRED_MARK = (2**64 - number for number in (128, 512, 640))
OUTER, MIDDLE, LEAF, IN_KERNEL = 0x10010, 0x20010, 0x30010, 0xffffffff81000010
PIPE = b"PERFILE2" + struct.pack("<Q", 16)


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
        return PIPE + b"".join(record(64, attr + words(100 + event)) for event, attr in enumerate(attrs)) + data
    table = b"".join(attr + words(104 + 8 * event, 8) for event, attr in enumerate(attrs))
    start, name = 120 + len(table), struct.pack("<I", 8) + b"example\0"
    header = b"PERFILE2" + words(104, len(table) // 2, 120, len(table), start, len(data), 0, 0, 1 << 3, 0, 0, 0)
    return header + words(100, 101) + table + data + words(start + len(data) + 16, len(name)) + name


def event(kind, config, ids, layout=PLAIN, period=1000, branches=0, flags=0):
    # All have the flags sample_id_all and exclude_guest.
    attr = struct.pack("<II", kind, 112) + words(config, period, layout, 0, 1 << 18 | 1 << 20 | flags, 0, 0, 0, branches)
    return record(64, attr.ljust(112, b"\0") + words(*ids))


def side_record(kind, body, tid=9, misc=0):
    return record(kind, body + words(9 | tid << 32, 1, 1), misc)


def process():
    files = ((OUTER, b"/no/outer"), (MIDDLE, b"/no/middle"), (LEAF, b"/no/leaf"))
    return side_record(3, struct.pack("<II8s", 9, 9, b"demo")) + b"".join(
        side_record(1, struct.pack("<II3Q16s", 9, 9, address - 16, 4096, 0, name), misc=2) for address, name in files)


def sample(address, period, rest=b"", tid=9, id=1):
    return record(9, words(id, address, 9 | tid << 32, 1000, period) + rest, 1 if address == IN_KERNEL else 2)


def chain(*frames):
    return words(len(frames), *frames)


def text(string):
    return struct.pack("<I64s", 64, string)


def lbr():
    calls = [(MIDDLE, LEAF)] + [(OUTER, MIDDLE)] * option("depth", 1)
    has_index, is_stack = option("index", 0), option("stack", 1)
    branches = words(len(calls), *[0] * has_index) + b"".join(words(site, target - 16, 0) for site, target in calls)
    depth = record(80, words(28) + struct.pack("<I", 1) + text(b"branches") + text(OPTIONS["most"].encode())) if "most" in OPTIONS else b""
    return (PIPE + event(0, 0, [1], PLAIN | CALLCHAIN | BRANCHES, branches=1 | (1 << 11 if is_stack else 8) | has_index << 17) + depth + process()
            + sample(LEAF, 1, chain(USER_MARK, LEAF) + branches) + sample(IN_KERNEL, 2, chain(KERNEL_MARK, IN_KERNEL, USER_MARK, LEAF) + branches))


def deferred():
    def waiting(cookie, period, tid=9):
        return sample(IN_KERNEL, period, chain(KERNEL_MARK, IN_KERNEL, DEFERRED_MARK, cookie), tid)

    def user_part(cookie, *frames, tid=9):
        return side_record(22, words(cookie) + chain(*frames), tid)

    others = b"".join(waiting(100 + number, 0) + user_part(100 + number, LEAF, MIDDLE, OUTER) for number in range(option("gap", 0)))
    return (PIPE + event(1, 0, [1], PLAIN | CALLCHAIN, flags=3 << 38) + process() + waiting(7, 1) + waiting(7, 2) + waiting(7, 4, tid=10) + others
            + user_part(7, MIDDLE, OUTER, tid=10) + user_part(7, LEAF, MIDDLE, OUTER) + user_part(8, OUTER) + waiting(8, 8) + waiting(9, 16))


def reused():
    def timed(kind, body, time, pid=10, misc=0):
        return record(kind, body + words(pid | pid << 32, time, 1), misc)

    def mapping(name, time, pid=10):
        return timed(1, struct.pack("<II3Q16s", pid, pid, LEAF - 16, 4096, 0, name), time, pid, 2)

    def samples(period, start):
        return [record(9, words(1, LEAF, 10 | 10 << 32, time, period), 2) for time in (start, start + 1)]

    in_time = [mapping(b"/no/parents", 1, pid=9), timed(7, struct.pack("<4IQ", 10, 9, 10, 9, 10), 10), *samples(1, 11),
               mapping(b"/no/first", 20), *samples(10, 21), mapping(b"/no/second", 30), *samples(100, 31),
               timed(3, struct.pack("<II8s", 10, 10, b"next"), 40, misc=1 << 13), mapping(b"/no/execs", 41), *samples(1000, 42)]
    # A record is in one of three CPUs' buffers, and may just miss the first round.
    chance = random.Random(option("seed", 0))
    places = [chance.randrange(6) for _ in in_time]
    buffers = [b"".join(body for body, place in zip(in_time, places) if place == wanted) for wanted in range(6)]
    end = record(68, b"") * option("rounds", 1)
    return PIPE + event(1, 0, [1]) + b"".join(buffers[:3]) + end + b"".join(buffers[3:]) + end


def names():
    def sized(part):
        return words(len(part)) + part

    formats = (b"\x17\x08Dtracing0.6\0" + struct.pack("<BBI", 0, 8, 4096) + b"header_page\0" + sized(b"") + b"header_event\0" + sized(b"")
               + struct.pack("<II", 0, 1) + b"sched\0" + struct.pack("<I", 1) + sized(b"name: sched_switch\nID: 316\n"))
    formats += bytes(-len(formats) % 8)
    described = record(80, words(12) + struct.pack("<III", 1, 0, 1) + text(b"described") + words(2))
    pmus = record(80, words(16) + struct.pack("<III", 2, 8, 64) + b"cpu_atom".ljust(64, b"\0") + struct.pack("<I", 9) + text(b"msr"))
    kinds = ((4, 1), (4, 2), (2, 316), (2, 317), (0, 8 << 32), (9, 5), (3, 0x10000), (4, 0x1a))
    return (PIPE + described + pmus + b"".join(event(kind, config, [1 + at]) for at, (kind, config) in enumerate(kinds))
            + record(78, words(2, 1) + b"updated\0") + record(66, words(len(formats))) + formats + record(65, words(317) + b"old:table\0")
            + b"".join(sample(LEAF, 1, id=1 + at) for at in range(len(kinds))))


def unread():
    return (PIPE + event(1, 0, [1], PLAIN | RAW) + event(1, 2, [2], period=0) + event(1, 3, [3]) + event(8, 0, [4])
            + sample(LEAF, 5, struct.pack("<II", 4, 0)) + side_record(14, b"") + record(70, words(1)) + record(60, words(0)) + record(200, b""))


def stat():
    def reading(id, cpu, value, enabled, running):
        return record(76, words(id, cpu, value, enabled, running))

    # Older perf gives a CPU's position in the map, and newer perf's own events have no id.
    first, second = (0, 1) if option("positions", 0) else (2, 5)
    head = (PIPE + event(0, 0, [1, 2], period=0) + event(0, 1, [], period=0) + event(9, 2, [3], period=0) + event(0xfffffffe, 1, [], period=0)
            + record(78, words(2, 3) + b"energy\0") + record(78, words(0, 3) + b"Joules\0") + record(78, words(1, 3) + struct.pack("<d", 0.5))
            + record(78, words(2, 0) + b"duration_time\0")
            + record(73, words(1, 2**64 - 1, 0, 0)) + record(74, struct.pack("<4H", 0, 2, 2, 5)) + record(75, words(0)))
    return head + b"".join(
        reading(1, first, 100 * n, 10**9 * n, 10**9 * n) + reading(2, second, 10 * n, 10**9 * n, 25 * 10**7 * n) + reading(3, first, 8 * n, 10**9 * n, 10**9 * n)
        + reading(0, 0, 0, n, n) + record(77, words(0, 10**9 * n)) for n in (1, 2))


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

    head = record(65536, words(option("version", 1))) + record(65537, device) + record(65538, topology)
    # A dump of the recorder's circular buffer has lost its first correlation.
    body = [report(number) for number in range(1, 11)]
    before = option("dump", 0)
    body.insert(before, correlation(before) if before < 10 else b"")
    return head + b"".join(body) + record(2, b"") * option("lost", 0) + correlation(11)


def xml():
    counters = {"Ns": ("uint64", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV", "true"),
                "Busy": ("float", "A 0 READ 100 UMUL GPU_CLOCK 0 READ FDIV $EuCoresTotalCount FDIV", "$SubsliceMask 0x4 AND"),
                "Twice": ("uint64", OPTIONS.get("equation", "$Ns 2 UMUL"), "true"),
                "Absent": ("uint64", "1", "$SliceMask 2 AND")}
    units = {"Ns": "ns", "Busy": "percent"}
    body = "".join(f'<counter symbol_name="{name}" units="{units.get(name, "")}" data_type="{kind}" equation="{equation}" availability="{when}"/>\n' for name, (kind, equation, when) in counters.items())
    return f'<metrics>\n<set symbol_name="RenderBasic" hw_config_guid="1234">\n{body}</set>\n</metrics>\n'.encode()


sys.stdout.buffer.write({kind.__name__: kind for kind in (perf, lbr, deferred, reused, names, unread, stat, i915, xml)}[sys.argv[1]]())
