"""The figure of an image's pixels: the links that leave each, and its influence on the outputs."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import ArmResult
from swjax.analysis.figures.canvas import INK, MUTED, new_figure, plain
from swjax.analysis.wirings import degrees, first_wirings, is_plastic, last_wirings, layers_of

IMAGE_INCHES = 1.9
TITLE_LENGTH = 22


def has_influence(arm: ArmResult) -> bool:
    """Whether some trial has recorded its inputs' influence. Runs of earlier releases have not."""
    return not np.isnan(arm.read("input_influence")).all()


def pixel_figure(arms: Mapping[str, ArmResult], title: str, warning: str) -> Figure:
    """Draws a column for each arm: any first links from each pixel, the kept links, and any influence."""
    listed = list(arms.values())
    moments = {"kept links": last_wirings}
    if any(map(is_plastic, listed)):
        moments = {"first links": first_wirings} | moments
    shows_influence = any(map(has_influence, listed))
    n_rows = len(moments) + shows_influence

    figure = new_figure(IMAGE_INCHES * max(len(arms), 2) + 1.5, n_rows * IMAGE_INCHES + 1.2, title, warning)
    axes = figure.subplots(n_rows, len(arms), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for ax, (name, arm) in zip(axes[0], arms.items(), strict=True):
        lines = [plain(line, TITLE_LENGTH) for line in (name, arm.with_tuned_value("")) if line]
        ax.set_title("\n".join(lines), fontsize=11, fontweight="bold", color=INK)
    _draw_links(axes[: len(moments)], listed, moments)
    if shows_influence:
        _draw_influence(axes[-1], listed)
    return figure


def _draw_links(axes: np.ndarray, arms: list[ArmResult], moments: Mapping[str, Callable]) -> None:
    """Draws a row of the mean number of links from each pixel, for each named way to read the arms' wirings."""
    # A rule that prunes starts from a full network, and a dense arm keeps one. Either would use up the colours.
    setting_scale = [arm for arm in arms if is_plastic(arm)] or arms
    brightest = max(_link_counts(arm, last_wirings).max() for arm in setting_scale)
    for row, (name, wirings_of) in zip(axes, moments.items(), strict=True):
        for ax, arm in zip(row, arms, strict=True):
            links = _link_counts(arm, wirings_of)
            image = ax.imshow(links, cmap="magma", vmin=0, vmax=brightest or 1)
            _write_below(ax, f"{links.sum():,.0f} links")
        row[0].set_ylabel(name, fontsize=11, color=INK)
    ax.figure.colorbar(image, ax=axes, label="links from a pixel", extend="max", pad=0.02, aspect=12 * len(axes))


def _draw_influence(row: np.ndarray, arms: list[ArmResult]) -> None:
    """Draws each pixel's mean share of its network's influence. Shares let arms with unlike outputs have one scale."""
    shares = [_influence_shares(arm) for arm in arms]
    means = [_as_image(arm, each.sum(axis=0) / max(len(each), 1)) for arm, each in zip(arms, shares, strict=True)]
    brightest = max(mean.max() for mean in means)
    for ax, arm, each, mean in zip(row, arms, shares, means, strict=True):
        image = ax.imshow(mean, cmap="viridis", vmin=0, vmax=brightest or 1)
        if len(each) < arm.trials:
            _write_below(ax, f"from {len(each):,} of {arm.trials:,} trials")
    row[0].set_ylabel("influence", fontsize=11, color=INK)
    percent = ticker.PercentFormatter(1.0)
    ax.figure.colorbar(image, ax=row, label="share of all influence", format=percent, pad=0.02, aspect=12)


def _write_below(ax: Axes, text: str) -> None:
    ax.set_xlabel(text, fontsize=9, color=MUTED)


def _link_counts(arm: ArmResult, wirings_of: Callable) -> np.ndarray:
    """The mean number of links from each pixel, as [row, column]."""
    return _as_image(arm, np.mean([degrees(links)[: links.layers[0]] for links in wirings_of(arm)], axis=0))


def _influence_shares(arm: ArmResult) -> np.ndarray:
    """The shares [trial, input] of the trials that have some influence to share, and did not diverge."""
    influence = np.atleast_2d(arm.read("input_influence"))[:, : layers_of(arm)[0]].astype(float)
    totals = influence.sum(axis=1)
    usable = np.isfinite(totals) & (totals > 0) & ~arm.diverged()
    return influence[usable] / totals[usable, None]


def _as_image(arm: ArmResult, of_inputs: np.ndarray) -> np.ndarray:
    """A number for each input as [row, column]. A pixel's channels count together."""
    height, width, *_ = arm.settings["image_shape"]
    return of_inputs.reshape(height, width, -1).sum(axis=-1)
