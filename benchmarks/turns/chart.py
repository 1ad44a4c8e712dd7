"""One panel of bars for each figure."""

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.turns.contestants import BOT

STYLE = {"svg.fonttype": "none", "svg.hashsalt": "reach", "font.size": 9, "axes.titlelocation": "left"}


@rc_context(STYLE)
def draw(figures, panels, path):
    chart = Figure(figsize=(8, 4), layout="constrained")
    colours = ["#1a7f64" if name == BOT else "#b4bac2" for name in figures]
    for axes, (key, label) in zip(chart.subplots(2, 2).flat, panels, strict=True):
        bars = axes.barh(list(figures), [each[key] for each in figures.values()], color=colours)
        axes.bar_label(bars, fmt="{:,.1f}", padding=3)
        axes.set(title=label, xticks=[], frame_on=False, xmargin=0.2)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    chart.savefig(path, metadata={"Date": None, "Creator": None})
