"""worker.py CLIENT SERVERS OVERTIME: takes the lock again and again, and notes when it works under it.

It uses every moment that the timing rule allows, and OVERTIME seconds more.
"""

import os
import sys
import time

import ringcheck

name, servers, overtime = sys.argv[1], sys.argv[2], float(sys.argv[3])
log = os.open("work", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def should_stay():
    try:
        os.rename("python-stays", f"stays-{name}")
    except FileNotFoundError:
        return False
    return True


with ringcheck.Client(servers) as client:
    while True:
        guard = client.acquire("job")
        entry = f"{name}-{time.time()}"
        end = 0
        for _ in range(10**6 if should_stay() else 5):
            # The time is read first, so a pause between the check and the note does no harm.
            now = time.time()
            if left := guard.time_left():
                end = now + left + overtime
            if now >= end:
                break
            os.write(log, f"{now:.6f} {entry} {guard.fence}\n".encode())
            time.sleep(0.02)
        guard.release()
