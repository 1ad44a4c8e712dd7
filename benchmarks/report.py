"""Where figures go: Markdown on the screen, and JSON in the build folder."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "benchmarks"


def print_table(heading, rows):
    for cells in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")
    print(flush=True)


def verdict(holds):
    return "holds" if holds else "missed"


def save(name, figures):
    BUILD.mkdir(parents=True, exist_ok=True)
    (BUILD / f"{name}.json").write_text(json.dumps(figures, indent=2))
