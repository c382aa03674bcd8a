"""The README's headline figures, read from the benchmarks' CSV files."""

import pandas as pd

from tools.execution import ROOT
from tools.experiments import PHOTOGRAPH_FILES, print_frame


def read_table(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "nbs/benchmarks" / name)


def summarize_selection() -> list[str]:
    runs = pd.concat(map(read_table, ["selection.csv", "selection_best_baseline.csv"]))
    table = runs.query("budget == '3b'").pivot_table("accuracy", "data", "method")
    table = table.dropna()  # the data sets that every method ran on
    means = table.mean()
    return [
        f"[Selected labels](benchmarks/17_selection_accuracy.ipynb), {len(table)} data "
        "sets, 3 per class or at least 18",
        f"{means['select_samples']:.1f}%",
        f"{means['Random']:.1f}%, random labels; {means['MaxHerding']:.1f}%, "
        "scikit-activeml's MaxHerding with our learner",
    ]


def summarize_photographs() -> list[str]:
    table = read_table("network.csv").pivot_table("mean", "method", "data")
    means = table[list(PHOTOGRAPH_FILES)].mean(axis=1)
    baselines = means[~means.index.str.contains("recommended|FewLabelDA")]
    return [
        f"[{len(PHOTOGRAPH_FILES)} sets of photographs]"
        "(benchmarks/02_few_label_accuracy.ipynb#with-a-pretrained-model), "
        "3 labels per class",
        f"{means['**`recommended("images", pretrained=True)`**']:.1f}%",
        f"{baselines.max():.1f}%, {baselines.idxmax()} on the same pretrained features",
    ]


def summarize_tables() -> list[str]:
    ours = read_table("wide_suite.csv").query("labels == 3")["ours"]
    baselines = read_table("wide_suite_baselines.csv").query("labels == 3")
    means = baselines.drop(columns=["data", "labels"]).mean()
    return [
        f"[{len(ours)} tables, series and omics sets]"
        "(benchmarks/16_wide_suite_accuracy.ipynb), 3 labels per class",
        f"{ours.mean():.1f}%",
        f"{means.max():.1f}%, {means.idxmax()}",
    ]


def summarize_texts() -> list[str]:
    table = read_table("text.csv").pivot(index="data", columns="method", values="mean")
    means = table.mean()
    return [
        f"[{len(table)} text sets](benchmarks/15_mixed_data_accuracy.ipynb), "
        "5 labels per class",
        f"{means['**`recommended("text", pretrained=True)`**']:.1f}%",
        f"{means['Logistic regression, pretrained']:.1f}%, logistic regression",
    ]


def summarize_maps() -> list[str]:
    ours, baselines = (
        100 - read_table(name).pivot_table("error", "data", "method")
        for name in ["map_accuracy.csv", "map_baselines.csv"]
    )
    means = baselines.mean()
    return [
        "[Nearest neighbors in the 2-D map](benchmarks/21_map_accuracy.ipynb), "
        f"{len(ours)} data sets, 3 labels per class",
        f"{ours['NeighborEmbedding with labels'].mean():.1f}%",
        f"{means['UMAP with labels']:.1f}%, UMAP; {means['openTSNE']:.1f}%, openTSNE, "
        "which takes no labels",
    ]


def print_headlines() -> None:
    """Print the figures as a Markdown table, with links relative to nbs/."""
    rows = [
        summarize_selection(),
        summarize_photographs(),
        summarize_tables(),
        summarize_texts(),
        summarize_maps(),
    ]
    print_frame(pd.DataFrame(rows, columns=["Task", "Ours", "Baseline"]))
