"""Stored results, checks of claims, and figures for the notebooks in nbs/papers.

A CSV file has a row for each data set, method and setting, and a column for each split,
so that differences between methods can be paired.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import Bunch

from manifold_dr import load_data
from tools.experiments import print_frame, run_grid

INDEX_COLUMNS = ["data", "method", "setting"]
MARKERS = "os^vD<>Ph*"


def load_restricted_dataset(name: str) -> Bunch | None:
    """Load a data set that is available on request only, if MANIFOLD_DR_DATA has it."""
    directory = Path(os.environ.get("MANIFOLD_DR_DATA", "."))
    paths = [directory / f"{name}{suffix}" for suffix in ("", ".zip", ".mat", ".npz")]
    return next((load_data(path) for path in paths if path.exists()), None)


def score_nearest_neighbor(
    X_train: Any, y_train: Any, X_test: Any, y_test: Any
) -> float:
    """Return the Euclidean 1-NN accuracy, which all four papers report."""
    return KNeighborsClassifier(1).fit(X_train, y_train).score(X_test, y_test)


def record_results(
    file: str, task: Callable[..., Iterable], names: Iterable, repeats: int
) -> None:
    """Save, in %, the (method, setting, fraction) rows of each `task(name, seed)`."""

    def run_task(name: str, seed: int) -> Iterable:
        return [(name, *row, seed) for row in task(name, seed)]

    runs = pd.DataFrame(
        run_grid(run_task, names, range(repeats), title=file),
        columns=[*INDEX_COLUMNS, "value", "split"],
    )
    wide = runs.pivot_table("value", INDEX_COLUMNS, "split", sort=False)
    (100 * wide).round(2).to_csv(file)


def _plot_curve(ax: Axes, results: pd.DataFrame, style_index: int) -> Line2D:
    """Plot the mean ± standard error by setting; one setting gives a dashed line."""
    color = f"C{style_index}"
    mean = results.mean(axis=1)
    if len(results) == 1:
        return ax.axhline(mean.iloc[0], color=color, ls="--", lw=1.2)
    marker = MARKERS[style_index % len(MARKERS)]
    (line,) = ax.plot(mean, color=color, marker=marker, ms=3, lw=1.2)
    error = results.sem(axis=1)
    ax.fill_between(
        mean.index, mean - error, mean + error, color=color, alpha=0.15, lw=0
    )
    return line


def _print_method_table(
    methods: pd.Index, columns: dict[str, Callable[[str], pd.Series]]
) -> None:
    """Print a row for each of `methods`; a column is a function of a method's name."""
    table = {
        title: [format_mean_and_error(get_results(method)) for method in methods]
        for title, get_results in columns.items()
    }
    print_frame(pd.DataFrame({"Method": methods, **table}))


class Runs:
    """The results, in %, of one CSV file. A method with no sweep has the setting 0."""

    def __init__(self, file: str) -> None:
        self.frame = pd.read_csv(file).set_index(INDEX_COLUMNS)
        self.dataset_names = self.frame.index.unique("data")
        self.methods = self.frame.index.unique("method")
        self.swept_methods = self.frame.query("setting > 0").index.unique("method")

    def get_sweep(self, data: str, method: str) -> pd.DataFrame:
        """Return the results of `method`, of shape (n_settings, n_splits)."""
        rows = self.frame.reset_index()
        rows = rows[(rows.data == data) & (rows.method == method)]
        return rows.drop(columns=INDEX_COLUMNS[:2]).set_index("setting").sort_index()

    def get_at_setting(
        self, data: str, method: str, setting: float = np.inf
    ) -> pd.Series:
        """Return each split's result at the largest setting up to `setting`."""
        return self.get_sweep(data, method).loc[:setting].iloc[-1]

    def get_best(self, data: str, method: str) -> pd.Series:
        """Return each split's maximum over the settings, selected on the test set."""
        return self.get_sweep(data, method).max()

    def print_table(self, columns: dict[str, Callable[[str], pd.Series]]) -> None:
        """Print the methods with a sweep; a column is a function of a method's name."""
        _print_method_table(self.swept_methods, columns)

    def print_unswept_table(self) -> None:
        """Print the methods without a sweep, with a column for each data set."""
        _print_method_table(
            self.methods.difference(self.swept_methods, sort=False),
            {name: partial(self.get_at_setting, name) for name in self.dataset_names},
        )

    def plot_sweeps(
        self, x_label: str, y_label: str = "accuracy, %", scale: str = "linear"
    ) -> None:
        """Plot a subplot for each data set, with a curve for each method."""
        n_rows = ceil(len(self.dataset_names) / 2)
        n_columns = min(len(self.dataset_names), 2)
        figure, axes = plt.subplots(
            n_rows,
            n_columns,
            figsize=(8, 3.2 * n_rows + 0.7),
            squeeze=False,
            layout="constrained",
        )
        handles = {}
        for ax, data in zip(axes.flat, self.dataset_names, strict=False):
            for method_index, method in enumerate(self.methods):
                results = self.get_sweep(data, method)
                if len(results):
                    handles[method] = _plot_curve(ax, results, method_index)
            ax.set(title=data, xlabel=x_label, ylabel=y_label, xscale=scale)
            ax.autoscale()  # so that no dashed line coincides with the frame
        for ax in axes.flat[len(self.dataset_names) :]:
            ax.remove()
        figure.legend(
            handles.values(),
            handles,
            loc="outside lower center",
            ncols=min(4, len(handles)),
            fontsize="small",
        )


def format_mean_and_error(values: pd.Series) -> str:
    return f"{values.mean():.1f} ± {values.sem():.1f}"


def _reaches_value(measured: pd.Series, value: float) -> bool:
    """Return whether `value` is at most two standard errors above the measured mean."""
    return value <= measured.mean() + 2 * measured.sem()


def check_claimed_value(claim: str, claimed: float, measured: pd.Series) -> list[str]:
    """Return the row of `print_claims` for a `claimed` accuracy."""
    verdict = "yes" if _reaches_value(measured, claimed) else "no"
    return [claim, f"{claimed:g}", format_mean_and_error(measured), verdict]


def check_claimed_gain(claim: str, claimed: float | str, gains: pd.Series) -> list[str]:
    """Return the row of `print_claims` for a gain; `gains` has a value per split.

    `claimed` is the size of the gain, or the text to show if the paper gives no size.
    """
    if not _reaches_value(gains, 0):
        verdict = "no"
    elif gains.mean() <= 2 * gains.sem():
        verdict = "not shown"
    elif isinstance(claimed, str) or _reaches_value(gains, claimed):
        verdict = "yes"
    else:
        verdict = "direction only"
    claimed_text = claimed if isinstance(claimed, str) else f"{claimed:+g}"
    return [claim, claimed_text, f"{gains.mean():+.1f} ± {gains.sem():.1f}", verdict]


def check_claimed_peak(claim: str, sweep: pd.DataFrame, setting: float) -> list[str]:
    """Return the row of `print_claims` for a peak of `sweep` at `setting`.

    The gain is over the other setting with the highest mean.
    """
    best_other = sweep.drop(setting).mean(axis=1).idxmax()
    gains = sweep.loc[setting] - sweep.loc[best_other]
    return check_claimed_gain(f"{claim} (against {best_other:g})", "peak", gains)


def print_claims(*rows: Sequence[str]) -> None:
    print_frame(pd.DataFrame(rows, columns=["Claim", "Paper", "Ours", "Holds"]))
