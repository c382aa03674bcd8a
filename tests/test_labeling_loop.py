"""Label files through several rounds, spreadsheets and the labeling session."""

import csv
import io
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Bunch

from manifold_dr import LabelingWidget, hide_labels, load_data
from manifold_dr.data.dataset import ReaderOptions
from manifold_dr.data.label_merging import apply_label_file
from manifold_dr.workflow.label_requests import format_label_request, list_sample_cells
from manifold_dr.workflow.labeling_session import LabelingSession

STORED = Path(__file__).with_name("stored")
NAMES = ["007", "7", "1.10", "2024-03-01", "=1+1", "SEPT2", "Käse", "a, b", "x", "y"]


def read_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def write_rows(path, rows, **options):
    pd.DataFrame(rows).to_csv(path, index=False, **options)
    return path


def fill_request(dataset, answers, audit_indices=()):
    """Return the rows of to_label.csv, with `answers` by sample index typed in."""
    audit_mask = np.isin(list(answers), audit_indices)
    content = format_label_request(dataset, list(answers), audit_mask)["to_label.csv"]
    rows = read_rows(content)
    for row, label in zip(rows, answers.values(), strict=False):
        row["label"] = label
    return rows


@pytest.fixture
def table_path(tmp_path):
    """Ten samples; the first three have a label in the column species."""
    species = ["oak", "elm", "oak", *[None] * 7]
    mass = np.arange(10) ** 2 + 0.5
    rows = {"name": NAMES, "mass": mass, "audit": mass[::-1], "species": species}
    return write_rows(tmp_path / "trees.csv", rows)


# Rounds


def test_labels_follow_the_rows_of_a_sorted_table(tmp_path):
    table = pd.DataFrame({"mass": np.arange(10) // 2 + 0.5, "soil": [*"aaaabbbbcc"]})
    path = write_rows(tmp_path / "trees.csv", table)
    rows = fill_request(load_data(path, target=False), {0: "elm", 1: "elm", 6: "oak"})
    label_path = write_rows(tmp_path / "labels.csv", rows)
    write_rows(path, table.iloc[:1:-1, ::-1])
    with pytest.raises(ValueError, match=r"Row 2 names 'row 2', but the rows .* moved"):
        load_data(path, target=False, label_file=label_path)
    write_rows(path, table.iloc[::-1, ::-1])
    dataset = load_data(path, target=False, label_file=label_path)
    assert dataset.frame.mass[dataset.target == "elm"].tolist() == [0.5, 0.5]
    assert dataset.frame.mass[dataset.target == "oak"].tolist() == [3.5]


def test_later_rounds_keep_all_answers(table_path, tmp_path):
    dataset = load_data(table_path)
    rounds = [
        ({3: "ash", 4: "?", 5: ""}, [3]),
        ({5: "OAK", 6: "elm"}, [6]),
        ({7: ""}, [7]),
    ]
    for answers, audit_indices in rounds:
        rows = fill_request(dataset, answers, audit_indices)
        dataset = load_data(table_path, label_file=write_rows(tmp_path / "a.csv", rows))
    expected = ["oak", "elm", "oak", "ash", None, "oak", "elm", None, None, None]
    assert dataset.target.tolist() == expected
    assert dataset.audit_indices.tolist() == [3, 6]
    assert dataset.initial_indices.tolist() == [0, 1, 2]
    assert dataset.answered_indices.tolist() == [3, 4, 5, 6]
    assert list(dataset.frame) == ["mass", "audit"]
    assert "Audit samples without a label: 'row 2'" in dataset.notes[-1]


def test_plain_file_is_carried_into_next_round(table_path, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("name,label\n007,\nx,ash\ny,\n")
    first = load_data(table_path, target="species", label_file=path)
    assert "audit_indices" not in first
    assert first.answered_indices.tolist() == [0, 8]
    write_rows(path, fill_request(first, {3: ""}))
    second = load_data(table_path, label_file=path)
    assert second.initial_indices.tolist() == [1, 2, 8]
    assert second.target.tolist() == [
        *(None, "elm", "oak"),
        *(None, None, None, None, None, "ash", None),
    ]


def test_request_inside_image_directory_adds_to_its_labels(tmp_path):
    for index, name in enumerate(["cat/a", "dog/b", "unlabeled/c", "unlabeled/d"]):
        path = tmp_path / f"{name}.png"
        path.parent.mkdir(exist_ok=True)
        Image.new("L", (9, 9), 50 * index).save(path)
    dataset = load_data(tmp_path, lazy=True)
    contents = format_label_request(dataset, [3, 2], [True, False])
    (tmp_path / "to_label.png").write_bytes(contents["to_label.png"])
    write_rows(tmp_path / "to_label.csv", fill_request(dataset, {3: "owl", 2: ""}, [3]))
    dataset = load_data(tmp_path)
    assert dataset.target.tolist() == ["cat", "dog", None, "owl"]
    assert dataset.audit_indices.tolist() == [3]


def test_stored_label_file_opens(table_path):
    dataset = load_data(table_path, label_file=STORED / "labels-format-1.csv")
    expected = ["oak", "elm", "oak", "3-4", None, "oak", "elm", None, None, None]
    assert dataset.target.tolist() == expected
    assert dataset.audit_indices.tolist() == [3, 6]


# Spreadsheets

ANSWERS = {9: "total", 3: "ash", 4: "Elm ", 5: "", 6: "ASH", 7: "ash", 8: "average"}
EXPECTED_LABELS = ["oak", "elm", "oak", "ash", "elm", None, "ash", "ash", "average"]


def save_workbook(frame, path):
    workbook = openpyxl.Workbook()
    workbook.create_sheet("notes", 0).append(["My notes", 1, 2])
    for row in [list(frame), *frame.to_numpy().tolist()]:
        workbook["Sheet"].append([int(c) if c.isdecimal() else c or None for c in row])
    workbook.save(path)


def save_sorted_with_header(frame, path):
    rows = sorted([list(frame), *frame.to_numpy().tolist()], key=lambda row: row[1])
    write_rows(path, rows, header=False)


SAVERS = {
    "reversed.csv": lambda frame, path: write_rows(path, frame.iloc[::-1, ::-1]),
    "semicolons.csv": lambda frame, path: write_rows(path, frame, sep=";"),
    "quoted.tsv": lambda frame, path: write_rows(path, frame, sep="\t", quoting=1),
    "upper.csv": lambda frame, path: write_rows(
        path, frame.assign(name=frame.name.str.upper()).rename(columns=str.upper)
    ),
    "booleans.csv": lambda frame, path: write_rows(
        path, frame.assign(audit=frame.audit == "1", manifold_dr_format=1.0)
    ),
    "title.csv": lambda frame, path: path.write_text(
        f"My labels\n\n{frame.to_csv(index=False)},,,\nChecked twice", "utf-8"
    ),
    "words.csv": lambda frame, path: write_rows(
        path, frame.rename(columns=lambda name: name.replace("_", " ").title())
    ),
    "sorted.csv": save_sorted_with_header,
    "workbook.xlsx": save_workbook,
}


@pytest.mark.parametrize("file_name", SAVERS)
def test_spreadsheet_variants_give_same_result(table_path, tmp_path, file_name):
    rows = fill_request(load_data(table_path), ANSWERS, [9, 6])
    SAVERS[file_name](pd.DataFrame(rows), tmp_path / file_name)
    dataset = load_data(table_path, label_file=tmp_path / file_name)
    assert dataset.target.tolist() == [*EXPECTED_LABELS, "total"]
    assert dataset.audit_indices.tolist() == [6, 9]


def test_converted_names_match_by_value(table_path, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("name", "label"), (1.1, "a"), (datetime(2024, 3, 1), "b"), (7, "c")]:
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    dataset = load_data(table_path, label_file=tmp_path / "a.xlsx")
    assert dataset.target[:4].tolist() == [None, "c", "a", "b"]


@pytest.mark.parametrize(
    "cells, message",
    [
        ({"name": "02-Sep"}, "Row 3 names '02-Sep', which is not a sample"),
        ({"name": ""}, "Row 3 names '', which is not a sample"),
        ({"name": "y"}, "Row 3 names 'y', as row 2 does"),
        ({"audit": "ash"}, "Row 3 has 'ash' in the column audit"),
        ({"manifold_dr_format": "2", "name": "?"}, "Row 3 .* format 2.*Upgrade"),
    ],
)
def test_invalid_row_is_named(table_path, tmp_path, cells, message):
    rows = fill_request(load_data(table_path), ANSWERS)
    rows[1] |= cells
    with pytest.raises(ValueError, match=f"a.csv: {message}"):
        load_data(table_path, label_file=write_rows(tmp_path / "a.csv", rows))


def test_short_case_variants_are_noted(table_path, tmp_path):
    rows = fill_request(load_data(table_path, target=False), {3: "ok", 4: "OK", 5: "x"})
    path = write_rows(tmp_path / "a.csv", rows)
    notes = load_data(table_path, label_file=path).notes
    assert notes[-1] == "Read as separate, new classes: 'row 2: ok', 'row 3: OK'."


CELL_TEXTS = st.text("01-.,;'\"=+@ \t\nAe\\/é", min_size=1, max_size=5)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(CELL_TEXTS, min_size=3, max_size=3), CELL_TEXTS)
def test_texts_round_trip_and_are_no_formulas(names, text):
    names = [f"{name.strip()}{index}" for index, name in enumerate(names)]
    dataset = Bunch(data=[text] * 3, kind="text", names=names, notes=[])
    dataset.update(target=np.array(["=x", "007", None]), answered_indices=[0, 1])
    content = format_label_request(dataset, [2], [False])["to_label.csv"]
    for row in read_rows(content):
        assert not any(cell.startswith(("=", "@")) for cell in row.values())
    dataset.target = np.full(3, -1)
    apply_label_file(dataset, content, "a.csv", ReaderOptions())
    assert dataset.target.tolist() == ["=x", "007", None]


# The session


@pytest.fixture
def create_session(table_path, tmp_path):
    def create(dataset=None, **options):
        dataset = load_data(table_path) if dataset is None else dataset
        return LabelingSession(dataset, tmp_path / "labels.csv", **options)

    return create


def test_session_agrees_with_its_file_after_any_actions(create_session, table_path):
    expected = dict(enumerate(["oak", "elm", "oak"]))
    rng = np.random.default_rng(0)
    session = create_session()
    history = []
    for action in rng.choice(["skip", "undo", "undo", "resume", "OAK", "3-4"], 60):
        if action == "resume":
            session = create_session()
            history.clear()
        elif action == "undo" and history:
            session.undo_answer()
            assert session.question == history.pop()
            del expected[session.question.sample_index]
        elif action != "undo" and session.question:
            history.append(session.question)
            assert session.question.sample_index not in expected
            label = {"OAK": "oak", "3-4": "3-4"}.get(action)
            expected[session.question.sample_index] = label
            session.label_sample(action) if label else session.skip_sample()
        labels = [expected.get(index) for index in range(10)]
        assert [[*session.classes, None][j] for j in session.labels] == labels
        saved = load_data(table_path, label_file=session.store.path)
        assert (
            saved.target.tolist() == session.build_dataset().target.tolist() == labels
        )
        assert saved.answered_indices.tolist() == sorted(expected)[3:]
    assert session.question is None


def test_session_fills_in_a_request(create_session, table_path, tmp_path):
    rows = fill_request(load_data(table_path), {8: "", 5: "ash", 3: ""}, [3])
    path = write_rows(tmp_path / "labels.csv", rows, sep=";")
    session = create_session()
    for question, label in [((8, False), "elm"), ((3, True), "fir")]:
        assert session.question == question
        session.label_sample(label)
    rows[0]["label"] = "elm"
    rows[2]["label"] = "fir"
    saved = pd.read_csv(path, sep=";", dtype=str, keep_default_na=False)
    assert saved.to_dict("records") == rows
    session.undo_answer()
    assert session.classes == ["ash", "elm", "oak"]


def test_session_keeps_answers_of_earlier_file(create_session, table_path):
    dataset = load_data(table_path, label_file=STORED / "labels-format-1.csv")
    saved = load_data(table_path, label_file=create_session(dataset).store.path)
    for field in ("target", "answered_indices", "audit_indices"):
        assert saved[field].tolist() == dataset[field].tolist()


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame])
def test_session_resumes_with_only_class_1(create_session, convert):
    dataset = Bunch(data=convert({"size": [1.5, 2.5, 3.5], "color": ["a", "b", None]}))
    create_session(dataset).label_sample(1)
    assert create_session(dataset).classes == ["1"]
    assert list_sample_cells(dataset, 2) == {"size": "3.5", "color": ""}


def test_two_sessions_keep_each_others_answers(create_session):
    first = create_session()
    second = create_session()
    indices = [first.question.sample_index]
    first.label_sample("ash")
    with pytest.raises(ValueError, match=r"Another program .* 'ash', which is kept"):
        second.label_sample("fir")
    indices.append(second.question.sample_index)
    second.label_sample("fir")
    first.undo_answer()
    assert create_session().build_dataset().target[indices].tolist() == [None, "fir"]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"x,ash\ny,fir", "no columns 'name' and 'label'"),
        (b"name,label\nz,ash", "Row 2 names 'z'"),
        (b"name,label\nx,\xe4sh", "not UTF-8"),
        (b"name,label,mass,audit\nx,ash,1,1", "the data table"),
        (b"name,label,manifold_dr_format\nx,ash,2", "format 2"),
    ],
)
def test_session_leaves_unsuitable_file(create_session, tmp_path, content, message):
    (tmp_path / "labels.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        create_session()
    assert (tmp_path / "labels.csv").read_bytes() == content


@pytest.mark.parametrize("label", ["", " ", "?", "N/A", -1, None])
def test_session_refuses_markers_as_classes(create_session, label):
    with pytest.raises(ValueError, match="means no label"):
        create_session().label_sample(label)


def test_failed_write_repeats_the_question(create_session):
    session = create_session()
    question = session.question
    with patch("os.fsync", side_effect=OSError("full")), pytest.raises(OSError):
        session.label_sample("ash")
    assert session.question == create_session().question == question
    assert session.classes == ["elm", "oak"]
    assert not session.can_undo


KILLED_WRITER = """
import os, sys
from pathlib import Path
from sklearn.utils import Bunch
from manifold_dr.workflow.label_store import LabelStore

store = LabelStore(Path(sys.argv[1]), Bunch(names=["x", "y"], target=[None, None]))
store.swap_row(0, None, {"name": "x", "label": "ash", "audit": "0"})
os.fsync = lambda descriptor: (os.ftruncate(descriptor, 20), os._exit(9))
store.swap_row(1, None, {"name": "y", "label": "fir", "audit": "0"})
"""


def test_process_killed_while_writing_loses_no_answer(create_session, tmp_path):
    command = [sys.executable, "-c", KILLED_WRITER, tmp_path / "labels.csv"]
    assert subprocess.run(command).returncode == 9
    session = create_session()
    assert session.build_dataset().target[8:].tolist() == ["ash", None]
    session.label_sample("fir")


def test_session_continues_after_fitting_process_ends(create_session, tmp_path):
    marker_path = tmp_path / "has_failed"

    def exit_once(X):
        if not marker_path.exists():
            marker_path.touch()
            os._exit(9)
        return X

    method = make_pipeline(FunctionTransformer(exit_once), KNeighborsClassifier(1))
    session = create_session(method=method)
    session.start_fit()
    session.fitter.wait_until_idle()
    assert "The fitting process ended" in session.fitter.results.error
    session.label_sample("elm")
    assert session.question.is_audit
    session.start_fit()
    session.fitter.wait_until_idle()
    assert not session.fitter.results.error
    assert session.fitter.results.fit.list_guesses(0, 1) == [("oak", 1)]


def test_widget_hides_audit_guesses_and_drops_stale_answers(tmp_path):
    X, y = load_wine(return_X_y=True)
    dataset = Bunch(data=X, target=hide_labels(y, 2, random_state=0))
    widget = LabelingWidget(dataset, tmp_path / "labels.csv")
    audit_indices = []
    for _ in range(5):
        widget._session.fitter.wait_until_idle()
        question = widget.view.question
        index = int(question["name"].split()[1]) - 1
        is_audit = "audit" in question["badge"]
        audit_indices += [index] * is_audit
        assert (
            is_audit == (not question["guesses"]) == (not widget.view.status["marker"])
        )
        content = {"action": "label", "label": y[index], "question_id": question["id"]}
        widget._handle_message(None, content, None)
        widget._handle_message(None, content, None)
    widget._session.fitter.wait_until_idle()
    assert not widget.view.status["error"]
    assert 1 <= len(audit_indices) <= 3
    assert widget.dataset.audit_indices.tolist() == sorted(audit_indices)
    labeled_mask = widget.dataset.target != -1
    assert labeled_mask.sum() == 11
    assert (widget.dataset.target == y)[labeled_mask].all()
