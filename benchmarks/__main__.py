"""Run the benchmarks that need nothing from outside: all of them, or those named."""

import subprocess
import sys

BENCHMARKS = ("overhead", "interfaces", "peers", "selection_speed", "view_speed", "related_code", "masking", "audit")

for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"No benchmark is called {name}. They are: {', '.join(BENCHMARKS)}")
    print(f"\n## {name}", flush=True)
    if code := subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        sys.exit(code)
