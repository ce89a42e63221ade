"""Writes a .gopclntab of two functions, as Go 1.MINOR lays it out. Usage: make_go_table.py MINOR"""
import struct
import sys

minor = int(sys.argv[1])
magic, nr_words = {2: (0xFB, 1), 16: (0xFA, 7), 18: (0xF0, 8), 20: (0xF1, 8)}[minor]
field = "I" if minor >= 18 else "Q"
size = struct.calcsize(field)
names = b"main.one\0main.two\0"
pairs_at = 8 + 8 * nr_words
names_at = pairs_at + 5 * size + 2 * (size + 4)
record, name = (pairs_at + 5 * size, names_at) if minor == 2 else (5 * size, 0)
words = {2: [2], 16: [2, 0, names_at, 0, 0, 0, pairs_at]}.get(minor, [2, 0, 0x1000, names_at, 0, 0, 0, pairs_at])
sys.stdout.buffer.write(
    struct.pack(f"<I4B{nr_words}Q", 0xFFFFFF00 | magic, 0, 0, 1, 8, *words)
    + struct.pack(f"<5{field}", 0x10, record, 0x30, record + size + 4, 0x70)
    + struct.pack(f"<{field}I{field}I", 0x10, name, 0x30, name + 9)
    + names
)
