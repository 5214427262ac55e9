"""``python meter.py LOG COMMAND...`` prints the command's status, seconds and peak resident MB.

Linux starts a process's peak at the size of its parent. So the parent has to be this small script,
and not the benchmark.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    with Path(sys.argv[1]).open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(sys.argv[2:], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    print(process.returncode, seconds, usage.ru_maxrss * 1024 / 1e6)
