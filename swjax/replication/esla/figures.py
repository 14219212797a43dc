"""The figures of the ESLA paper's experiments."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import INK, PALETTE, dress, move_legend_out, name_panel, panel_grid
from swjax.analysis.figures.panels import Line, draw_convergence, draw_dots, draw_heat_map
from swjax.replication.esla import landscape
from swjax.replication.esla.benchmark_tables import PROBLEMS, at_q
from swjax.replication.esla.claims import LANDSCAPE_Q, NAMES
from swjax.replication.scores import Results


def paths(results: Results) -> Figure:
    """Draws Fig. 1: above, the paths from a start like the paper's, and below, where every start leads."""
    result = results[""].sel(q=LANDSCAPE_Q[0])
    like_paper = (result["found"].values.T == [0, 1, 1]).all(1)
    count = f"{like_paper.sum():,} of {len(like_paper):,} starts"
    figure, axes = panel_grid(
        2 * len(NAMES),
        f"An illustration on a surface of our making, at q = {LANDSCAPE_Q[0]}. "
        f"From {count}, HLS and ESLA reach the global minimum (star) and Rprop does not. "
        f"The paths are from the first {'of those' if like_paper.any() else 'start'}.",
    )
    for above, below, colour, (optimizer, name) in zip(axes[:3], axes[3:], PALETTE, NAMES.items(), strict=False):
        descents = result.sel(optimizer=optimizer)
        path, found = descents["path"].values[like_paper.argmax()], descents["found"].values == 1
        _draw_surface(above, name)
        above.plot(*path.T, color=colour, marker="o", markersize=2.5, linewidth=1.2)
        above.plot(*path[0], "s", color=INK, markersize=5)
        _draw_surface(below, f"Starts that reach the star: {found.mean():.1%}")
        below.plot(*descents["path"].values[found, 0].T, ".", color=colour, markersize=2.5)
    return figure


def convergence(results: Results) -> Figure:
    """Draws the share of trials at the target against epochs, for each benchmark at its tuned q."""
    problems = [problem for problem in PROBLEMS if problem in results]
    figure, axes = panel_grid(len(problems), "HLS and ESLA at the tuned q.")
    for ax, problem in zip(axes, problems, strict=True):
        result = at_q(results, problem, tuned=True)
        lines = [
            Line(name, colour, list_arms(result.sel(optimizer=optimizer)))
            for (optimizer, name), colour in zip(NAMES.items(), PALETTE, strict=False)
        ]
        draw_convergence(ax, lines)
        name_panel(ax, f"{problem}, q = {result['q'].item():g}")
    return figure


def q_maps(results: Results) -> Figure:
    """Draws the share of ESLA's trials that converge, over q and temperature."""
    figure, axes = panel_grid(len(results), "Percentage of ESLA's trials that converge.")
    for ax, (problem, result) in zip(axes, results.items(), strict=True):
        esla = result.sel(optimizer="esla")
        lines = [Line("", None, list_arms(esla.sel(temperature=[each]))) for each in esla["temperature"].values]
        draw_heat_map(ax, lines, "q", "temperature", "converged", limits=(0, 1))
        name_panel(ax, f"{problem} (Rprop: {result['converged'].sel(optimizer='rprop').mean().item():.0%})")
    return figure


def ablation(results: Results) -> Figure:
    """Draws the share of trials that converge for ESLA, for ESLA without each of its parts, and for Rprop."""
    figure, axes = panel_grid(len(results), "Shares of trials that converge, with 95% intervals.")
    for ax, (problem, result) in zip(axes, results.items(), strict=True):
        lines = [
            Line(f"q = {q:g}", colour, list_arms(result.sel(q=q)))
            for q, colour in zip(result["q"].values, PALETTE, strict=False)
        ]
        draw_dots(ax, lines, "arm", "converged", "")
        name_panel(ax, problem)
    move_legend_out(axes)
    return figure


def _draw_surface(ax: Axes, title: str) -> None:
    side = np.linspace(-1.1, 1.1, 120) * landscape.EXTENT
    heights = landscape.energy(np.stack(np.meshgrid(side, side), -1))
    ax.contour(side, side, heights, levels=16, colors="#b8bec4", linewidths=0.6, linestyles="solid", zorder=1)
    ax.plot(*landscape.minima()[0], "*", color=INK, markersize=9, zorder=4)
    ax.plot(*landscape.minima()[1:].T, "x", color=INK, markersize=5, zorder=4)
    dress(ax, title, "w₁", "w₂")
    ax.grid(False)
    ax.set_aspect("equal")
