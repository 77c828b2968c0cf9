"""The report's figures. None holds a user's text, which matplotlib would read as markup."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from frontend.dereverb.gain_table import BACK_OFF, KNOTS, TEMPLATE_EDGES
from frontend.dereverb.orientation import OrientationModel
from frontend.dereverb.rtf_filter import reflection_taps
from frontend.recipe.report.results import ALL, MEASURES, Results, place
from frontend.recipe.rows import HEADLINE, ROWS
from frontend.signal import FRAME_SHIFT, SAMPLING_RATE
from frontend.signal.bands import BAND_CENTRES, BANDS, hertz, power
from frontend.signal.stft import Stft

DECIBELS = 20 / np.log(10)
BAND_NAMES = [f"{own:.0f}" for own in hertz(BAND_CENTRES).round(-1)]
_COLOURS = dict(
    zip(
        ROWS,
        colormaps["tab20"]([15, 14, 2, 3, 10, 11, 12, 13, 1, 0, 16, 18, 19, 17, 4, 8]),
        strict=True,
    )
)
_RANGE = 70
"""Of a spectrogram, in dB."""


def rates_by_theta(results: Results) -> Figure:
    """A panel for each distance. Controls are dashed; the band is the proposed row's interval."""
    figure = Figure(figsize=(2.5 + 4.5 * len(results.distances), 4.5), layout="constrained")
    panels = figure.subplots(1, len(results.distances), sharey=True, squeeze=False)[0]
    for panel, distance in zip(panels, results.distances, strict=True):
        for name in results.values(0):
            style = {"color": _COLOURS[name], "label": ROWS[name].label}
            if ROWS[name].audio == "dry":
                panel.axhline(
                    results.cells[name, ALL, ALL].rates[results.unit].value, ls=":", **style
                )
                continue
            rates, line = (
                results.by_theta(name, distance),
                ".-" if ROWS[name].theta == "true" else ".--",
            )
            panel.plot(list(rates), [own.value for own in rates.values()], line, **style)
            if name == results.proposed:
                bounds = zip(*((own.low, own.high) for own in rates.values()), strict=True)
                panel.fill_between(list(rates), *bounds, color=style["color"], alpha=0.15)
        panel.set(title=place(distance).strip(), xlabel="face orientation, degrees")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel=f"{MEASURES[results.unit]}, %", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def polar_rates(results: Results) -> Figure | None:
    """The main rows over all distances, as seen from above with the array at the top.

    The radius is the root of the rate, so that low rates can be told apart.
    """
    names = [name for name in results.values(0) if results.by_theta(name, ALL)]
    if not (names := [n for n in names if n in (*HEADLINE, results.proposed, "external")] or names):
        return None
    figure = Figure(figsize=(7.5, 5.2), layout="constrained")
    axes = figure.add_subplot(projection="polar", theta_offset=np.pi / 2)
    for name in names:
        rates, colour = results.by_theta(name, ALL), _COLOURS[name]
        angles, turn = np.radians(list(rates)), 2 * np.pi
        value, low, high = np.sqrt([(r.value, r.low, r.high) for r in rates.values()]).T
        closed = angles[0] + turn - angles[-1] < turn / 4
        arc = np.union1d(
            angles, np.linspace(angles[0], angles[0] + turn if closed else angles[-1], 120)
        )
        middle, inner, outer = (
            np.interp(arc, angles, own, period=turn) for own in (value, low, high)
        )
        axes.fill_between(arc, inner, outer, color=colour, alpha=0.14, linewidth=0)
        axes.plot(arc, middle, color=colour)
        axes.vlines(angles, low, high, color=colour, linewidth=1)
        axes.plot(angles, value, "o", markersize=4, color=colour, label=ROWS[name].label)
    ticks = range(0, 360, 30)
    axes.set_xticks(np.radians(ticks), [f"{180 - (180 - own) % 360}°" for own in ticks])
    reach = max(axes.get_ylim()[1], 1)
    rings = [own for own in (1, 2, 5, 10, 20, 40, 60, 100, 200) if reach / 4 < own**0.5 <= reach]
    axes.set_ylim(0, reach)
    axes.set_yticks(np.sqrt(rings), [f"{own}%" for own in rings], fontsize="small")
    axes.set(rlabel_position=200, title=f"{MEASURES[results.unit]} by theta; 0° faces the array")
    axes.grid(alpha=0.4)
    axes.set_axisbelow(False)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def by_band(thetas: np.ndarray, values: np.ndarray, label: str) -> Figure:
    """A line for each theta, coloured by its size, and dashed if it is negative."""
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for theta, own in zip(thetas, values, strict=True):
        colour, line = colormaps["plasma"](abs(theta) / 210), ".--" if theta < 0 else ".-"
        axes.plot(BAND_NAMES, own, line, color=colour, label=f"{theta:g}°")
    axes.set(xlabel="centre of the band, Hz", ylabel=label)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", ncols=-(-len(thetas) // 10), frameon=False)
    return figure


def _stacked(thetas: np.ndarray, values: np.ndarray, label: str, width: float) -> Figure:
    """`(theta, band, column)` as a strip for each theta, with its lowest band at the bottom."""
    figure = Figure(figsize=(7.5, 1.3 + 0.4 * len(thetas)), layout="constrained")
    axes, limit = figure.subplots(), max(np.abs(values).max(), 1e-6)
    strips, extent = values.reshape(len(thetas) * BANDS, -1), (0, width, 0, len(thetas))
    image = axes.imshow(
        strips,
        "RdBu_r",
        aspect="auto",
        interpolation="nearest",
        origin="lower",
        extent=extent,
        clim=(-limit, limit),
    )
    axes.hlines(range(1, len(thetas)), 0, width, color="black", linewidth=0.6)
    axes.set_yticks(np.arange(len(thetas)) + 0.5, [f"{own:g}°" for own in thetas])
    figure.colorbar(image, label=label)
    return figure


def filter_taps(model: OrientationModel) -> Figure:
    taps = -model.strengths[:, :, None] * reflection_taps(model.room.envelopes[-1])[:, :30]
    figure = _stacked(model.thetas, taps, "tap", taps.shape[2] * FRAME_SHIFT * 1000)
    figure.axes[0].set_xlabel("lag, ms")
    return figure


def gain_tables(model: OrientationModel) -> Figure:
    tables = model.gain_tables[:, :BACK_OFF].swapaxes(1, 2).reshape(-1, BANDS, BACK_OFF * KNOTS)
    figure = _stacked(model.thetas, DECIBELS * tables, "gain, dB", BACK_OFF)
    axes, edges = figure.axes[0], TEMPLATE_EDGES
    axes.vlines(range(1, BACK_OFF), 0, len(model.thetas), color="black", linewidth=0.6)
    names = [f"{edges[k]:g} to {edges[k + 1]:g} s" for k in range(BACK_OFF)]
    axes.set_xticks(np.arange(BACK_OFF) + 0.5, names)
    axes.set_xlabel("from the start to the end of an utterance of this length")
    return figure


def spectrogram(samples: np.ndarray) -> Figure:
    """Of mono audio at 16 kHz."""
    levels = 10 * np.log10(power(Stft(SAMPLING_RATE, 4, 0.006).spectrum(samples)[:, 0]) + 1e-20)
    figure, top = Figure(figsize=(5.2, 2), layout="constrained"), levels.max()
    axes, extent = figure.subplots(), (0, samples.shape[1] / SAMPLING_RATE, 0, SAMPLING_RATE / 2000)
    axes.imshow(
        levels, "magma", aspect="auto", origin="lower", extent=extent, clim=(top - _RANGE, top)
    )
    axes.set(ylabel="kHz", yticks=range(0, 9, 2))
    axes.xaxis.set_major_formatter("{x:g} s")
    return figure
