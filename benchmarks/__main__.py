"""Compare the bot with its peers: `python -m benchmarks [turns|tokens] [OPTIONS]`.

With no name, both run. Each prints Markdown and writes its figures to build/benchmarks/NAME.json.
The name of any other module in this folder runs that module.
"""

import runpy
import sys

COMPARISONS = ["turns", "tokens"]

if sys.argv[1:2] in (["-h"], ["--help"]):
    print(__doc__)
else:
    for name in [sys.argv.pop(1)] if sys.argv[1:] else COMPARISONS:
        runpy.run_module(f"benchmarks.{name}", run_name="__main__", alter_sys=True)
