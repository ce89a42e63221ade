import hashlib
from concurrent.futures import ThreadPoolExecutor

with ThreadPoolExecutor(3) as pool:
    print(*pool.map(lambda salt: hashlib.pbkdf2_hmac("sha256", b"", salt, 400000).hex(), [b"a", b"b", b"c"]))
