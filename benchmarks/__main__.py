"""Measure the bot, and compare it with its peers: `python -m benchmarks [turns|tokens|features] [OPTIONS]`.

With no name, all three run. Each prints Markdown and writes its figures to build/benchmarks/NAME.json.
The name of any other module in this folder runs that module.
"""

import runpy
import sys

USUAL = ["turns", "tokens", "features"]

if sys.argv[1:2] in (["-h"], ["--help"]):
    print(__doc__)
else:
    for name in [sys.argv.pop(1)] if sys.argv[1:] else USUAL:
        runpy.run_module(f"benchmarks.{name}", run_name="__main__", alter_sys=True)
