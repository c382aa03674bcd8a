"""Lazily decoded images give the results of decoded ones, in bounded memory."""

import pickle
import shutil
import tracemalloc

import numpy as np
import pytest
from matplotlib.offsetbox import AnnotationBbox
from PIL import Image, ImageDraw
from sklearn.model_selection import cross_val_predict

from manifold_dr import (
    MSM,
    ContourAngles,
    ImageFeatures,
    ShapeFeatures,
    load_data,
    plot_embedding,
    recommended,
)
from manifold_dr.data.image_files import FileCollection
from manifold_dr.features import set_images


def write_images(directory, names, get_size, suffix="jpg"):
    """Write a polygon per name; every third image is grayscale."""
    rng = np.random.default_rng(0)
    for index, name in enumerate(names):
        size = get_size(index)
        image = Image.new("RGB", size)
        vertices = rng.random((5, 2)) * size
        ImageDraw.Draw(image).polygon(vertices.ravel().tolist(), fill=(250, 200, 90))
        path = directory / f"{name}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        image.convert("RGB" if index % 3 else "L").save(path)
    return directory


@pytest.fixture(params=["directory of one size", "zip of many sizes"])
def image_path(request, tmp_path):
    names = [f"{'ab'[index % 2]}/{index}" for index in range(40)]
    if request.param == "directory of one size":
        return write_images(tmp_path / "images", names, lambda _: (300, 280))
    directory = write_images(tmp_path / "images", names, lambda i: (60 + 9 * i, 290))
    return shutil.make_archive(directory, "zip", directory)


def test_lazy_dataset_matches_eager(image_path):
    eager = load_data(image_path)
    lazy = pickle.loads(pickle.dumps(load_data(image_path, lazy=True)))
    for key in ("target", "kind", "names", "notes"):
        assert np.array_equal(lazy[key], eager[key])
    assert all(map(np.array_equal, np.asarray(lazy.data), eager.data, strict=True))
    for transformer in (ImageFeatures(n_jobs=2), ContourAngles(), ShapeFeatures()):
        expected = transformer.fit_transform(eager.data)
        assert np.allclose(transformer.fit_transform(lazy.data), expected, atol=1e-5)
    ax = plot_embedding(expected, images=lazy.data)
    assert ax.findobj(AnnotationBbox)


def test_cross_validation_splits_lazy_images(tmp_path):
    names = [f"{'ab'[index % 2]}/{index}" for index in range(12)]
    write_images(tmp_path, names, lambda _: (40, 40))
    lazy, eager = (
        cross_val_predict(recommended("images"), dataset.data, dataset.target, cv=2)
        for dataset in (load_data(tmp_path, lazy=True), load_data(tmp_path))
    )
    assert (lazy == eager).all()


@pytest.mark.parametrize("width_step", [0, 1])
def test_lazy_sets_match_eager(tmp_path, monkeypatch, width_step):
    monkeypatch.setattr(set_images, "MAX_TRAINING_IMAGES", 15)
    names = [f"{'ab'[index % 2]}/clip{index % 8}/{index}" for index in range(42)]
    write_images(tmp_path, names, lambda index: (40 + width_step * index, 30))
    eager = load_data(tmp_path)
    lazy = load_data(tmp_path, lazy=True)
    assert lazy.kind == eager.kind == "sets"
    transformer = recommended("sets")["features"]
    expected = transformer.fit_transform(eager.data)
    actual = transformer.fit_transform(lazy.data)
    assert np.allclose(actual @ actual.T, expected @ expected.T, atol=1e-4)
    if not width_step:
        model = MSM().fit(lazy.data, lazy.target)
        assert (model.predict(eager.data) == eager.target).all()


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("layout", ["{}/{}", "{}/clip/{}"], ids=["images", "sets"])
def test_eager_loading_holds_one_copy(tmp_path, monkeypatch, layout):
    monkeypatch.setattr("manifold_dr.features.lazy_images.IMAGES_PER_THREAD", 1)
    names = [layout.format(index % 4, index) for index in range(400)]
    write_images(tmp_path, names, lambda _: (128, 128))
    load_data(tmp_path, lazy=True)  # so that imports are not measured
    dataset, peak_bytes = measure_peak_bytes(lambda: load_data(tmp_path))
    assert peak_bytes < 1.25 * dataset.data.nbytes


def test_lazy_features_hold_no_images(tmp_path, monkeypatch):
    names = [f"{index % 2}/{index}" for index in range(200)]
    write_images(tmp_path, names, lambda _: (400, 256))
    monkeypatch.setenv("MANIFOLD_DR_MAX_GB", "0.01")
    images = load_data(tmp_path, lazy=True).data
    transformer = ImageFeatures(n_jobs=1)
    transformer.fit_transform(images[:1])  # so that compilation is not measured
    _, peak_bytes = measure_peak_bytes(lambda: transformer.fit_transform(images))
    assert peak_bytes < 200 * 400 * 256 * 3 / 3


def test_fit_reads_only_the_headers_of_photographs(tmp_path, monkeypatch):
    write_images(tmp_path, range(1, 100), lambda _: (40, 30))
    images = load_data(tmp_path, lazy=True).data
    monkeypatch.setattr("manifold_dr.features.lazy_images.IMAGES_PER_THREAD", 1)
    read_image = FileCollection.read_image
    names = []
    monkeypatch.setattr(
        FileCollection,
        "read_image",
        lambda files, name: names.append(name) or read_image(files, name),
    )
    assert ImageFeatures().fit(images).shape_ == (28, 37)
    assert len(names) < len(images)


def test_lazy_error_names_file(tmp_path):
    write_images(tmp_path, ["a/1", "a/2", "b/3"], lambda _: (40, 30))
    images = load_data(tmp_path, lazy=True).data
    (tmp_path / "a/2.jpg").unlink()
    with pytest.raises(ValueError, match=r"a/2\.jpg is corrupt or unreadable"):
        ImageFeatures().fit_transform(images)
