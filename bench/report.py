"""The benchmark's tables and its chart."""

import platform
import re
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from workers import Engine

WORKLOADS = {"short": "Short texts", "long": "Long texts", "query": "One query a call"}
SAME_VECTORS = 0.99999


@dataclass
class Result:
    engine: Engine
    speeds: dict[str, float] = field(default_factory=dict)
    cosines: NDArray[np.float64] = field(default_factory=lambda: np.ones(1))
    start_up: float = 0
    megabytes: float = 0
    share_of_peak: float | None = None

    @property
    def name(self) -> str:
        return str(self.engine).replace("auto", "default")


def processor() -> str:
    fields = dict(re.findall(r"(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    if "model name" not in fields:
        return platform.machine()
    notable = ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_tile")
    flags = " ".join(flag for flag in notable if flag in fields.get("flags", "").split())
    return (
        f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']}; {flags})"
    )


def markdown_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(map(markdown_row, [header, ["---"] * len(header), *rows]))


def table(results: list[Result]) -> str:
    header = ["Engine", *map(str.title, WORKLOADS), "Cosine: mean, worst", "Start-up", "Memory"]
    rows = [
        [
            r.name,
            *(f"{r.speeds[load]:,.0f}" for load in WORKLOADS),
            f"{r.cosines.mean():.7f}, {r.cosines.min():.7f}",
            f"{r.start_up:.2f} s",
            f"{r.megabytes:,.0f} MB",
            f"{r.share_of_peak:.0%}" if r.share_of_peak else "",
        ]
        for r in results
    ]
    return markdown([*header, "Share of peak"], rows)


def ratios(results: list[Result]) -> str:
    """Each of ours against the fastest rival on each workload."""
    by_type = {r.engine.arithmetic: r for r in results if r.engine.ours}
    pairings = [
        ("auto", "f32"),
        ("auto", "bf16"),
        ("int8", "f32"),
        ("int8", "int8"),
        ("float32", "f32"),
    ]
    rows = []
    for our_type, their_type in pairings:
        ours = by_type[our_type]
        if rivals := [
            r for r in results if not r.engine.ours and r.engine.arithmetic == their_type
        ]:
            speeds = [ours.speeds[load] / max(r.speeds[load] for r in rivals) for load in WORKLOADS]
            start_up = ours.start_up / min(r.start_up for r in rivals)
            rows.append([ours.name, their_type, *(f"{x:.2f}×" for x in [*speeds, start_up])])
    return markdown(["Ours", "Best rival in", *map(str.title, WORKLOADS), "Start-up time"], rows)


def draw_chart(results: list[Result], title: str, path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mpnet", "font.size": 9})
    ordered = sorted(results, key=lambda r: (r.cosines.min() >= SAME_VECTORS, r.speeds["short"]))
    figure, panels = plt.subplots(
        1, 3, figsize=(10, 1 + 0.3 * len(ordered)), sharex=True, sharey=True, layout="constrained"
    )
    labels = [f"{r.name}  ({np.floor(r.cosines.min() * 1e5) / 1e5:.5f})" for r in ordered]
    for panel, (load, heading) in zip(panels, WORKLOADS.items(), strict=True):
        colours = ["#1f6feb" if r.engine.ours else "#8b949e" for r in ordered]
        bars = panel.barh(labels, [r.speeds[load] for r in ordered], color=colours)
        for bar, result in zip(bars, ordered, strict=True):
            bar.set_alpha(1 if result.cosines.min() >= SAME_VECTORS else 0.4)
        panel.bar_label(bars, fmt="{:,.0f}", padding=2)
        panel.set(title=heading, xticks=[], xmargin=0.15)
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel(
        f"Tokens a second on {title}.\n"
        "In brackets, the worst cosine to sentence-transformers. Pale bars change the vectors.",
        fontsize=9,
    )
    figure.savefig(path, metadata={"Date": None})
