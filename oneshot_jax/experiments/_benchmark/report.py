"""The benchmark's results as text, and as a picture."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

_COLOURS, _PEER_COLOUR = ("#0072B2", "#009E73"), "#E69F00"
# Each measure's heading, and its factor from the JSON's unit.
_MEASURES = {
    "steady_seconds": ("Steady time (ms)", 1e3),
    "compile_seconds": ("Compiling (s)", 1),
    "peak_bytes": ("Peak memory (MB)", 1e-6),
    "bandwidth_share": ("Bandwidth reached (%)", 100),
}
_RATES = {
    "median_effective_per_second": "median parameter",
    "least_effective_per_second": "worst parameter",
}


def _caption(results: dict[str, Any]) -> str:
    cpu, accelerator = f"the CPU ({results['cpu']})", results["accelerator"]
    text = (
        f"{accelerator} against {cpu}."
        if accelerator
        else f"No accelerator was found, so this is {cpu} alone."
    )
    if "CPU" not in results["bytes_per_second"]:
        text = f"{accelerator} alone, since JAX_PLATFORMS leaves out the CPU."
    text += " A quick run, at sizes too small to compare devices." * results["quick"]
    return text + " Compiling may have been read from JAX's cache." * results["compilation_cache"]


def _rounded(value: float) -> str:
    return (
        f"{value:,.0f}" if value >= 100 else np.format_float_positional(value, 3, False, False, "-")
    )


def benchmark_text(results: dict[str, Any]) -> str:
    lines = [_caption(results)]
    for device, kernels in pd.DataFrame(results["kernels"]).groupby("device", sort=False):
        table = pd.DataFrame(
            {title: unit * kernels[name] for name, (title, unit) in _MEASURES.items()}
        )
        table["x NumPy"] = kernels["numpy_seconds"] / kernels["steady_seconds"]
        if device != "CPU" and "CPU" in results["bytes_per_second"]:
            table["x CPU"] = kernels["speed_over_cpu"]
        for name in ("launches", "turns", "waits"):
            table[name.title()] = kernels[name].round()
        speed = results["bytes_per_second"][device] / 1e9
        table.index = kernels["workload"].to_numpy()
        lines += ["", f"{device}, whose memory moves {speed:,.0f} GB a second"]
        lines.append(table.to_string(float_format=_rounded, na_rep=""))
    samplers = pd.DataFrame(results["samplers"]).set_index(["device", "sampler"])
    samplers = samplers[[*_RATES, "divergences"]].rename(columns=_RATES).rename_axis([None, None])
    lines += ["", _samplers_title(results), samplers.to_string(float_format=_rounded)]
    return "\n".join(line.rstrip() for line in "\n".join(lines).splitlines()) + "\n"


def _samplers_title(results: dict[str, Any]) -> str:
    return f"Effective samples a second, {results['samplers_problem']} with a fixed tree"


def benchmark_figure(results: dict[str, Any]) -> Figure:
    kernels, samplers = pd.DataFrame(results["kernels"]), pd.DataFrame(results["samplers"])
    colours = dict(zip(results["bytes_per_second"], _COLOURS, strict=False))
    rows = kernels["workload"].nunique()
    figure = Figure(figsize=(13, 3.4 + 0.32 * rows), layout=ConstrainedLayoutEngine(w_pad=0.12))
    figure.suptitle(_caption(results), wrap=True)
    upper, lower = figure.subfigures(2, 1, height_ratios=(rows + 2, 6), squeeze=False).flat

    panels = upper.subplots(1, len(_MEASURES), sharey=True, width_ratios=(1.6, 1, 1, 1))
    for ax, (name, (title, unit)) in zip(panels, _MEASURES.items(), strict=True):
        for device, own in kernels.groupby("device", sort=False):
            ax.plot(unit * own[name], own["workload"], "o", color=colours[device])
        _finish(ax, title)
    peers = kernels.dropna(subset="numpy_seconds")
    panels[0].plot(1e3 * peers["numpy_seconds"], peers["workload"], "x", color=_PEER_COLOUR)
    panels[0].invert_yaxis()
    key = [Line2D([], [], marker="o", ls="", color=c, label=name) for name, c in colours.items()]
    key.append(Line2D([], [], marker="x", ls="", color=_PEER_COLOUR, label="NumPy"))
    upper.legend(handles=key, loc="outside upper right", ncols=len(key), frameon=False)

    ax = lower.subplots()
    for name, which in _RATES.items():
        for device, own in samplers.groupby("device", sort=False):
            ax.plot(own[name], own["sampler"] + f", {which}", "o", color=colours[device])
    ax.invert_yaxis()
    _finish(ax, _samplers_title(results), margin=0.2)
    return figure


def _finish(ax: Axes, title: str, margin: float = 0.07) -> None:
    ax.set(xscale="log", xlabel=title, ymargin=margin)
    low, high = ax.get_xlim()
    ax.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
    ax.xaxis.set_major_formatter(lambda value, _: _rounded(value))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.grid(color="0.9")
