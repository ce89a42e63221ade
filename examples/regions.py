"""Regions from Python. Without the shim, they do nothing.

    kpshim run -- python3 examples/regions.py
"""
import contextlib
import ctypes

_process = ctypes.CDLL(None)
_begin = getattr(_process, "kpshim_region_begin", lambda name: None)
_end = getattr(_process, "kpshim_region_end", lambda name: None)


@contextlib.contextmanager
def region(name):
    _begin(name.encode())
    try:
        yield
    finally:
        _end(name.encode())


with region("fill"):
    data = b"\1" * (16 << 20)
with region("sum"):
    print(sum(data))
