"""The command line, and importing the package in a new process."""

import os
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook
from PIL import Image, ImageDraw
from scipy import io, sparse
from sklearn.datasets import load_digits, load_wine

from manifold_dr import load_data, load_model, recommended, save_model
from manifold_dr.__main__ import main
from manifold_dr.core import parallel
from manifold_dr.features.lazy_images import LazyImages


def read_output(name):
    return pd.read_csv(f"manifold_dr_out/{name}.csv", index_col="name")


def save_images(images, names):
    for image, name in zip(images, names, strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(image)).save(name)


def run_python(*arguments, cwd=None):
    return subprocess.run(
        [sys.executable, *arguments], cwd=cwd, capture_output=True, text=True
    )


def parse_accuracies(process):
    assert process.returncode == 0, process.stderr
    return {
        name: float(value)
        for name, value in re.findall(r"^  (.+?) +([\d.]+)%", process.stdout, re.M)
    }


def test_demo_scores_and_overwrites_nothing(tmp_path):
    (tmp_path / "embedding.png").write_text("mine")
    scores = parse_accuracies(run_python("-m", "manifold_dr", "--out", tmp_path))
    assert {"SSNPP", "scikit-learn LabelSpreading"} <= set(scores) and min(
        scores.values()
    ) > 70
    assert (tmp_path / "embedding.png").read_text() == "mine"
    assert (tmp_path / "embedding-2.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_array])
def test_partly_labeled_table(tmp_path, convert):
    X, y = load_wine(return_X_y=True)
    io.savemat(
        tmp_path / "wine.mat",
        {"fea": convert(X), "gnd": np.where(np.arange(178) % 2, y, np.nan)},
    )
    assert (
        parse_accuracies(
            run_python("-m", "manifold_dr", "wine.mat", "--labels", "5", cwd=tmp_path)
        )["SSNPP"]
        > 80
    )


def test_spreadsheet_is_labeled_and_text_stays_text(run_command):
    wine, names = load_wine(as_frame=True), np.array(["=1+1", "red", "$a_$"])
    y_true = names[wine.target]
    table = wine.data.assign(Class=np.where(np.arange(178) % 10, "", y_true))
    table.iloc[5, 2] = np.nan
    table.rename(index="@{}".format).to_csv("wine.csv", sep=";", decimal=",")
    printed = run_command("wine.csv")
    assert "178 rows, 3 classes, 18 labeled" in printed and "Filled 1 " in printed
    assert re.search(r"accuracy: \S+% \(95% interval .*, from 18 held-out", printed)
    predictions = read_output("predictions")
    assert predictions.index[1] == "'@1" and predictions.given.count() == 18
    assert np.mean(predictions.predicted == np.char.replace(y_true, "=", "'=")) > 0.85
    assert predictions.confidence.between(0, 1).all() and read_output(
        "embedding"
    ).shape == (
        178,
        2,
    )
    for method in ("lpp", "SSNPP", "ManifoldNMF"):
        run_command(f"wine.csv --method {method} --overwrite")
        assert (
            np.mean(read_output("predictions").predicted == predictions.predicted) > 0.6
        )
    assert len(list(Path("manifold_dr_out").iterdir())) == 6


def test_directory_of_images(run_command):
    digits = load_digits(n_class=3)
    images, y = digits.images[:90], digits.target[:90]
    directory_names = np.where(np.arange(90) < 9, y.astype(str), "unlabelled")
    save_images(
        images,
        [f"in/{directory}/{n}.png" for n, directory in enumerate(directory_names)],
    )
    assert "90 images, 3 classes, 9 labeled" in run_command("in --out in/results")
    assert "90 images" in run_command("in")
    assert np.mean(read_output("predictions").predicted[9:] == y[9:]) > 0.9
    assert "Predictions need labels" in run_command("in/unlabelled")
    assert len(read_output("embedding-2")) == 81
    assert not Path("manifold_dr_out/predictions-2.csv").exists()


def test_poor_score_on_images_names_the_extra(run_command):
    noise = np.random.default_rng(0).integers(256, size=(40, 16, 16, 3))
    save_images(noise, [f"in/{'ab'[n % 2]}/{n}.png" for n in range(40)])
    assert "pip install torch" in run_command("in")


@pytest.mark.parametrize("method", ["FewLabelDA", "SDAGM", "MSM"])
def test_sets(run_command, method):
    digits = load_digits(n_class=2)
    names = [f"in/{y}/{n % 4}/{n}.png" for n, y in enumerate(digits.target[:60])]
    save_images(digits.images[:60], names)
    assert "8 sets, 2 classes" in run_command(f"in --method {method}")
    predictions = read_output("predictions")
    assert (predictions.given == predictions.predicted).all()


@pytest.mark.parametrize("method", ["FewLabelDA", "LieMean"])
def test_shapes(run_command, method):
    for n in range(12):
        image, sides = Image.new("L", (80 + n, 90)), 3 + n % 2
        ImageDraw.Draw(image).regular_polygon((40, 45, 25 + n), sides, 17 * n, 255)
        save_images([image], [f"in/sides{sides}-{n}.gif"])
    assert "12 shapes, 2 classes" in run_command(f"in --method {method}")
    predictions = read_output("predictions")
    assert np.mean(predictions.given == predictions.predicted) > 0.8


def test_help_does_not_import_numpy():
    process = run_python("-X", "importtime", "-m", "manifold_dr", "--help")
    assert "--out" in process.stdout and "numpy" not in process.stderr


@pytest.mark.parametrize(
    "fea, gnd, message",
    [
        (np.eye(4), [2, 2, 2, 2], "1 class"),
        (np.full((4, 2), np.nan), [1, 2, 1, 2], "NaN"),
    ],
)
def test_error_is_one_line(tmp_path, fea, gnd, message):
    io.savemat(tmp_path / "bad.mat", {"fea": fea, "gnd": gnd})
    process = run_python("-m", "manifold_dr", "bad.mat", cwd=tmp_path)
    assert (
        process.returncode == 1
        and message in process.stderr
        and process.stderr.count("\n") == 1
    )
    assert [path.name for path in tmp_path.iterdir()] == ["bad.mat"]


def test_import_compiles_nothing_and_kernels_are_cached():
    script = """
import sys, manifold_dr
assert not {"numpy", "numba"} & set(sys.modules)
from numba.core.event import install_recorder
with install_recorder("numba:compile") as importing:
    from manifold_dr import *
assert not importing.buffer and not {"nbdev", "fastcore"} & set(sys.modules)
with install_recorder("numba:compile") as using:
    SNPP(n_neighbors=1).fit([[0, 1], [1, 3], [4, 4]])
print(len(using.buffer))
"""
    first, second = run_python("-c", script), run_python("-c", script)
    assert first.returncode == 0, first.stderr
    assert second.stdout == "0\n"


def make_table(n_rows=90):
    """Return a table of strings with every type of column, and its true labels."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        rng.integers(300, size=n_rows), "D"
    )
    y_true = np.array(["ash", "elm", "猫"])[y]
    table = pd.DataFrame(
        {
            "id": [f"{index:04}" for index in range(n_rows)],
            "height": (rng.normal(size=n_rows) + 5 * y).round(2).astype(str) + "0",
            "count": rng.choice(["1", "22", "", "NA"], n_rows),
            "code": rng.choice(["007", "7", "B2"], n_rows),
            "soil": np.array(["clay", "=loam", "sand"])[
                (y + (rng.random(n_rows) < 0.1)) % 3
            ],
            "day": days.strftime("%d/%m/%Y"),
            "tree": np.where(np.arange(n_rows) < 30, y_true, ""),
        }
    )
    return table, y_true


def read_text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def assert_same_predictions(path, expected):
    actual = pd.read_csv(f"{path}/predictions.csv")
    assert actual.predicted.tolist() == expected.predicted.tolist()
    np.testing.assert_allclose(actual.confidence, expected.confidence, atol=2e-4)


def test_table_comes_back_with_final_labels(run_command):
    table, y_true = make_table()
    table.loc[0, "tree"] = "elm"  # mislabeled
    table.to_csv("trees.csv", index=False)
    run_command("trees.csv --target tree")
    labeled = read_text_table("manifold_dr_out/labeled_table.csv")
    assert labeled.iloc[:, :-3].equals(table.replace("=loam", "'=loam"))
    assert labeled.final_label[:30].tolist() == table.tree[:30].tolist()
    assert np.mean(labeled.final_label[30:] == y_true[30:]) > 0.8
    assert set(labeled.confidence[:30]) == {""}
    assert labeled.confidence[30:].astype(float).between(0.3333, 1).all()
    predictions = read_output("predictions")
    assert list(predictions) == [
        "given",
        "predicted",
        "confidence",
        "final_label",
        "flag",
    ]
    assert predictions.iloc[0, [0, 1, 3]].tolist() == ["elm", "ash", "elm"]
    assert predictions.predicted[30:].tolist() == labeled.final_label[30:].tolist()
    assert predictions.confidence.min() >= 0.3333


def test_workbook_comes_back_with_typed_cells(run_command):
    workbook = Workbook()
    workbook.active.append(["code", "day", "mass", "label"])
    for n in range(12):
        label = "ab"[n % 2] if n < 8 else None
        row = [["007", "=1+1"][n % 2], datetime(2024, 1, 1 + n, 9), n / 8, label]
        workbook.active.append(row)
        workbook.active.cell(n + 2, 1).data_type = "s"
    workbook.save("in.xlsx")
    run_command("in.xlsx")
    sheet = load_workbook("manifold_dr_out/labeled_table.xlsx").active
    assert [row[:4] for row in sheet.values] == list(workbook.active.values)
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert [cell.value for cell in sheet["E"]] == ["final_label", *"ab" * 6]


def test_saved_model_labels_later_tables(run_command):
    table, _ = make_table()
    table.to_csv("trees.csv", index=False, sep=";", encoding="utf-16")
    run_command("trees.csv --target tree --encoding utf-16 --save-model trees.mdr")
    expected = read_output("predictions").reset_index()
    later = table.drop(columns="tree").iloc[30:, ::-1]
    for count, rows in enumerate([later, later[later.code == "007"], later[:1]]):
        rows.to_csv("later.csv", index=False, encoding="utf-16")
        printed = run_command(f"later.csv --load-model trees.mdr --out {count}")
        assert "--encoding 'utf-16'" in printed
        assert_same_predictions(count, expected.loc[rows.index])
    assert read_text_table("2/labeled_table.csv").iloc[0, :-3].tolist() == [
        *rows.iloc[0]
    ]
    assert read_text_table("2/predictions.csv").name.tolist() == ["0030"]
    assert "90 samples, 30 labeled" in run_command("trees.csv --load-model trees.mdr")
    pipeline = load_model("trees.mdr")
    frame = load_data("trees.csv", target="tree", encoding="utf-16").frame
    assert (pipeline.predict(frame.iloc[30:, ::-1]) == expected.predicted[30:]).all()

    np.save("later.npy", np.ones((2, 3)))
    with pytest.raises(SystemExit, match="has 3 values, but the model takes 5"):
        run_command("later.npy --load-model trees.mdr")
    later.drop(columns="soil").to_csv("later.csv", index=False)
    with pytest.raises(SystemExit, match=r"later\.csv: .* columns: 'soil'"):
        run_command("later.csv --load-model trees.mdr --encoding utf-8")
    with pytest.raises(SystemExit, match=r"--save-model 'trees\.mdr' exists"):
        run_command("trees.csv --save-model trees.mdr")
    with pytest.raises(SystemExit, match="would replace the input"):
        run_command("2/labeled_table.csv --out 2 --overwrite")


def test_table_options_reach_the_reader(run_command):
    rows = [f"{'xy?'[n % 3]}|{n % 3}.{n}|{n * 7 % 5}" for n in range(12)]
    Path("in.txt").write_text("\n".join(rows))
    Path("labels.csv").write_text("name,label\nrow 1,z\nrow 4,z")
    options = ["--no-header", "--separator", "|", "--no-transpose", "--unlabeled", "y"]
    columns = ["--target", "column 1", "--ignore", "column 3"]
    main(["in.txt", *options, *columns, "--label-file", "labels.csv"])
    given = read_output("predictions").given.fillna("-")
    assert "".join(given) == "z-?z-?x-?x-?"


def test_saved_model_labels_later_images(run_command):
    digits = load_digits(n_class=3)
    images = np.kron(digits.images[:24], np.full((4, 4), 15))
    names = [
        f"in/{y if n < 12 else 'unlabeled'}/{n}.png"
        for n, y in enumerate(digits.target[:24])
    ]
    save_images(images, names)
    run_command("in --image-size 8 --save-model digits.mdr")
    expected = read_output("predictions")[12:]
    days = ["monday", "tuesday"]
    save_images(
        images[12:], [f"later/{days[n // 6]}/cam{n % 2}_{n}.png" for n in range(12)]
    )
    assert "12 samples, 0 labeled" in run_command(
        "later --load-model digits.mdr --out a"
    )
    assert_same_predictions("a", expected.iloc[[0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11]])
    run_command("in/unlabeled/12.png --load-model digits.mdr --out b")
    assert_same_predictions("b", expected[:1])


@pytest.mark.parametrize("flags", ["", "--kind images", "--kind vectors"])
def test_saved_model_keeps_the_layout_of_flattened_images(run_command, flags):
    digits = load_digits(n_class=3)
    images = np.kron(digits.images[:60], np.ones((2, 2)))
    X = images.mT.reshape(60, -1)  # column-major, as MATLAB flattens
    y = np.where(np.arange(60) < 12, digits.target[:60], np.nan)
    io.savemat("in.mat", {"fea": X.T, "gnd": y})
    run_command(f"in.mat --save-model digits.mdr {flags}")
    expected = read_output("predictions")
    for count in (1, 5):
        io.savemat("later.mat", {"fea": X[-count:].T})
        run_command(f"later.mat --load-model digits.mdr --out {count}")
        assert_same_predictions(count, expected[-count:])
    if flags != "--kind vectors":
        save_images(images[-1:], ["last.png"])
        run_command("last.png --load-model digits.mdr --out image")
        assert_same_predictions("image", expected[-1:])


def test_saved_model_labels_one_set(run_command):
    digits = load_digits(n_class=2)
    names = [f"in/{y}/{n % 4}/{n}.png" for n, y in enumerate(digits.target[:60])]
    save_images(digits.images[:60], names)
    run_command("in --method MSM --save-model sets.mdr")
    assert "1 sample," in run_command("in/1/3 --load-model sets.mdr --overwrite")
    assert read_output("predictions").final_label.tolist() == [1]


def test_model_from_python_labels_a_table_without_matplotlib(tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    save_model(recommended("vectors").fit(X, y), tmp_path / "wine.mdr")
    X.iloc[[0, -1], ::-1].to_csv(tmp_path / "in.csv", index=False)
    arguments = [
        "-m",
        "manifold_dr",
        "in.csv",
        "--load-model",
        "wine.mdr",
        "--out",
        ".",
    ]
    process = run_python("-X", "importtime", *arguments, cwd=tmp_path)
    assert process.returncode == 0 and "matplotlib" not in process.stderr
    assert pd.read_csv(tmp_path / "labeled_table.csv").final_label.tolist() == [0, 2]


def test_error_keeps_a_path_that_resembles_parameters(run_command):
    path = Path("runs/model=a/image_size.csv")
    path.parent.mkdir(parents=True)
    path.write_text("a,label\n1,x\n2,y\n")
    with pytest.raises(
        SystemExit, match=f"{re.escape(str(path))}: --target 'b' matches"
    ):
        run_command(f"{path} --target b")


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_names_that_are_not_utf8_are_escaped(run_command):
    digits = load_digits(n_class=2)
    classes = ["th\udce9", "tea"]
    names = [f"caf\udce9/{classes[y]}/{n}.png" for n, y in enumerate(digits.target[:8])]
    save_images(digits.images[:8], names)
    run_command("caf\udce9")
    assert set(read_output("predictions").final_label) == {"th\\udce9", "tea"}


def test_redirected_log_has_no_progress_bar_and_names_missing_glyphs(
    run_command, monkeypatch, capsys
):
    monkeypatch.setattr(parallel, "PROGRESS_DELAY_SECONDS", 0)
    digits = load_digits(n_class=2)
    classes = ["a", "\U0010fff0"]  # private use, so no font has it
    names = [f"in/{classes[y]}/{n}.png" for n, y in enumerate(digits.target[:40])]
    save_images(digits.images[:40], names)
    main(["in"])
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("warning: No installed font has")


def test_overwrite_leaves_no_file_of_the_earlier_run(run_command):
    load_wine(as_frame=True).frame.to_csv("wine.csv", index=False)
    run_command("wine.csv --method ShrinkageLDA")
    Path("manifold_dr_out/notes.txt").touch()
    run_command("wine.csv --overwrite --no-labels")
    expected = ["embedding.csv", "embedding.png", "map.csv", "notes.txt", "report.html"]
    assert sorted(os.listdir("manifold_dr_out")) == expected
    with pytest.raises(SystemExit, match="--save-model has no classifier"):
        run_command("wine.csv --no-labels --save-model wine.mdr")


def test_images_stream_from_their_files(run_command, monkeypatch):
    def refuse_conversion(*arguments, **options):
        raise AssertionError("All images were decoded at once.")

    monkeypatch.setattr(LazyImages, "to_array", refuse_conversion)
    digits = load_digits(n_class=2)
    names = [f"in/{y}/{n}.png" for n, y in enumerate(digits.target[:10])]
    save_images(digits.images[:10], names)
    assert "10 images" in run_command("in --save-model digits.mdr")
    assert "10 images" in run_command("in --no-labels")
    assert "10 samples" in run_command("in --load-model digits.mdr")


def test_saved_model_labels_one_text(run_command):
    topics = {"pets": "the cat chased a dog", "food": "we baked warm bread"}
    rows = [(f"{topics[name]} {n} times", name) for n in range(6) for name in topics]
    pd.DataFrame(rows, columns=["note", "label"]).to_csv("in.csv", index=False)
    assert "12 texts, 2 classes" in run_command("in.csv --save-model notes.mdr")
    Path("later.csv").write_text("author,note\nsomeone with a long name,bread\n")
    run_command("later.csv --load-model notes.mdr --overwrite")
    assert read_output("predictions").final_label.tolist() == ["food"]


def test_negative_classes_beside_blank_labels(run_command):
    wine = load_wine(as_frame=True)
    y_true = 2 * wine.target - 2
    wine.data.assign(label=y_true[::5]).to_csv("wine.csv", index=False)
    assert "3 classes, 36 labeled" in run_command("wine.csv")
    assert np.mean(read_output("predictions").predicted.to_numpy() == y_true) > 0.9
