"""What the command says about its own results, and its loop from no labels."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from manifold_dr import hide_labels


def write_table(X, y, **columns):
    """Write samples.csv, with a blank for the label -1."""
    frame = pd.DataFrame(X).add_prefix("x").assign(**columns)
    if y is not None:
        frame["label"] = np.where(y < 0, "", np.char.add("class ", y.astype(str)))
    frame.to_csv("samples.csv", index=False)


def parse_estimate(printed):
    """Return the accuracy and its bounds, as fractions."""
    line = re.search(r"Estimated accuracy.*", printed)[0]
    return [float(text) / 100 for text in re.findall(r"(\d+\.\d)%", line)]


def test_loop_from_no_labels(run_command):
    X, y = make_blobs([150, 150, 90, 10], n_features=6, random_state=0)
    write_table(X, None, id=[f"s{index}" for index in range(400)])
    assert "Add --select 30" in run_command("samples.csv")

    options = ""
    for round_index in range(3):
        printed = run_command(f"samples.csv --select 8 --overwrite {options}")
        path = re.search(r"--label-file (\S+)", printed)[1]
        request = pd.read_csv(path, dtype=str, encoding="utf-8-sig")
        assert request.label.isna().sum() == 8 == len(request) - 8 * round_index
        request["label"] = [f"class {y[int(name[1:])]}" for name in request.name]
        request.to_csv(path, index=False)
        options = f"--label-file {path}"

    printed = run_command(f"samples.csv --overwrite {options}")
    assert "4 classes, 24 labeled" in printed
    assert f"from {(request.audit == '1').sum()} held-out labels" in printed
    predictions = pd.read_csv("manifold_dr_out/predictions.csv")
    assert predictions.final_label.tolist() == [f"class {label}" for label in y]
    assert len(list(Path("manifold_dr_out").glob("to_label*.csv"))) == 3


def test_selection_continues_with_one_class(run_command):
    X, y = make_blobs(100, centers=2, random_state=1)
    labeled_mask = hide_labels(np.where(y == 0, 0, -1), 3, random_state=0) == 0
    write_table(X, None, label=np.where(labeled_mask, "1", ""))
    with pytest.raises(SystemExit, match=r"1 class.*--select 10"):
        run_command("samples.csv --target label")
    run_command("samples.csv --target label --select 4")
    names = pd.read_csv("manifold_dr_out/to_label.csv").name
    assert 1 in {y[int(name.removeprefix("row ")) - 2] for name in names}


def test_classes_without_labels_are_flagged(run_command):
    X, y = make_blobs(600, n_features=10, centers=6, random_state=0)
    write_table(X, hide_labels(np.where(y < 3, y, -1), 10, random_state=0))
    printed = run_command("samples.csv --save-model model.mdr")
    accuracy, low, high = parse_estimate(printed)
    assert low < 270 / 570 < high and abs(accuracy - 270 / 570) < 0.05
    fitted = pd.read_csv("manifold_dr_out/predictions.csv")

    assert "fit no known class" in run_command(
        "samples.csv --load-model model.mdr --overwrite"
    )
    for predictions in (fitted, pd.read_csv("manifold_dr_out/predictions.csv")):
        flagged_mask = predictions.flag == "unknown class"
        assert flagged_mask[y >= 3].all() and flagged_mask[y < 3].mean() < 0.05
        assert predictions.confidence[y >= 3].max() < 0.34


def test_groups_are_held_out_whole(run_command):
    """Each clip has its own appearance, and its label does not depend on it."""
    rng = np.random.default_rng(0)
    clips = np.arange(200) // 10
    X = rng.normal(size=(20, 20))[clips] + rng.normal(size=(200, 20)) / 2
    write_table(X, clips % 2, clip=clips)
    accuracy, low, high = parse_estimate(run_command("samples.csv --groups clip"))
    assert accuracy < 0.7 and high - low > 0.3  # 20 groups, not 200 samples
    write_table(X, clips % 2, clip=range(200))
    assert parse_estimate(run_command("samples.csv --groups clip"))[0] > 0.95


def test_wrong_label_is_listed(run_command):
    X, y = make_blobs(150, n_features=5, random_state=0)
    y_partial = hide_labels(y, 10, random_state=0)
    index = np.flatnonzero(y_partial == 0)[0]
    y_partial[index] = 2
    write_table(X, y_partial)
    printed = run_command("samples.csv")
    assert "Likely label errors: 1." in printed
    assert f"row {index + 2}: labeled class 2, more like class 0" in printed
    flags = pd.read_csv("manifold_dr_out/labeled_table.csv").flag
    assert np.flatnonzero(flags == "likely label error").tolist() == [index]
