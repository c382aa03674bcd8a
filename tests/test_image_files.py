"""Image files keep their values, and directories give their classes."""

import zipfile
from io import BytesIO

import imagecodecs
import numpy as np
import polars
import pytest
import tifffile
from PIL import ExifTags, Image

from manifold_dr import ContourAngles, ImageFeatures, load_data, recommended
from manifold_dr.core.exceptions import ParameterError

PIXELS = np.random.default_rng(0).integers(256, size=(12, 14, 5), dtype=np.uint8)
GRAY = PIXELS[..., 0]


def write_images(directory, names):
    for name in names.split():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(GRAY).save(directory / name)


def get_labels(dataset):
    """Return the labels by sample name, with None for no label."""
    labels = [None if label == -1 else label for label in dataset.target.tolist()]
    return dict(zip(dataset.names, labels, strict=True))


# Each layout maps a path to its class; "-" is unlabeled.
LAYOUTS = {
    "common words": "photo-1:photo photo-2:photo scan-3:scan scan-4:scan art-5:art",
    "camera names": "oak-1:oak ash-2:ash IMG_3:- IMG_4:- P1010005:-",
    "suffixed splits": "training_set/oak/1:oak training_set/ash/1:ash "
    "test_set/oak/1:oak test_set/ash/1:ash",
    "dev": "train/oak/1:oak train/ash/1:ash dev/oak/1:oak",
    "test1": "train/oak/1:oak train/ash/1:ash test1/1:- test1/2:-",
    "flat splits": "train/oak.1:oak train/oak.2:oak train/ash.1:ash train/ash.2:ash "
    "test1/1:- test1/2:-",
    "doubled splits": "seg_train/seg_train/oak/1:oak seg_train/seg_train/ash/1:ash "
    "seg_test/seg_test/oak/1:oak seg_pred/seg_pred/1:-",
    "unknown in test": "train/oak/1:oak train/ash/1:ash test/unknown/1:-",
    "unknown as a class": "train/oak/1:oak train/unknown/1:unknown "
    "test/unknown/1:unknown",
    "class only in test": "train/oak/1:oak train/ash/1:ash test/elm/1:elm",
    "split word as a class": "train/1:train bus/1:bus test_tube/1:test_tube",
    "underscore": "oak/1:oak ash/1:ash _unlabeled/1:- Unlabelled-2/1:-",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_gives_classes(tmp_path, layout):
    pairs = [item.split(":") for item in LAYOUTS[layout].split()]
    expected = {f"{name}.png": label.strip("-") or None for name, label in pairs}
    write_images(tmp_path, " ".join(expected))
    dataset = load_data(tmp_path)
    assert dataset.kind == "images"
    assert get_labels(dataset) == expected
    assert any("No label" in note for note in dataset.notes) == (
        None in expected.values()
    )


def test_every_file_is_a_sample_or_is_named(tmp_path):
    rng = np.random.default_rng(0)
    directories = ["", "oak", "ash", "train", "test", "_unlabeled", "unknown", "NA"]
    stems = ["oak-1", "oak-2", "ash-1", "IMG_1", "7", "1_a", "legend"]
    n_loaded = 0
    for trial in range(60):
        root = tmp_path / str(trial)
        depth = rng.integers(3)
        names = {
            "/".join(filter(None, [*rng.choice(directories, depth), rng.choice(stems)]))
            + ".png"
            for _ in range(6)
        }
        write_images(root, " ".join(names))
        (root / "notes.txt").write_text("text")
        (root / ".hidden.png").write_text("text")
        assert set(load_data(root, kind="images", target=False).names) == names
        try:
            dataset = load_data(root, kind="images")
        except ParameterError as error:
            assert "pattern" in str(error)
            continue
        n_loaded += 1
        assert {*dataset.names, *dataset.skipped} == names | {"notes.txt"}
        notes = " ".join(dataset.notes)
        assert "notes.txt" in notes
        assert ".hidden.png" in notes
        if None in get_labels(dataset).values():
            assert any(text in notes for text in ("No label", "give no labels", "'NA'"))
    assert n_loaded > 40


@pytest.mark.parametrize(
    "names", ["1_a.png 1_b.png 2_a.png 2_b.png", "a/1.png b/c/1.png 2.png"]
)
def test_target_false_infers_no_classes(tmp_path, names):
    write_images(tmp_path, names)
    with pytest.raises(ParameterError):
        load_data(tmp_path)
    (tmp_path / "labels.csv").write_text("file,label\nmissing.png,oak")
    assert get_labels(load_data(tmp_path, target=False)) == dict.fromkeys(names.split())


def test_unlabeled_directories_are_sets_on_request(tmp_path):
    write_images(tmp_path, "clip1/1.png clip1/2.png clip2/1.png")
    dataset = load_data(tmp_path, kind="sets", target=False)
    assert dataset.names.tolist() == ["clip1", "clip2"]
    assert list(map(len, dataset.data)) == [2, 1]


def test_single_image_is_one_unlabeled_sample(tmp_path):
    write_images(tmp_path, "oak-1.PNG ash-1.png")
    dataset = load_data(tmp_path / "oak-1.PNG")
    assert get_labels(dataset) == {"oak-1.PNG": None}
    assert dataset.kind == "images"
    assert np.array_equal(dataset.data, [GRAY])


SIDECAR_TABLES = {
    "labels.csv": "filename,label\nweb-1.png,{}\nphone-1.png,{}\n",
    "metadata.csv": "file_name,width,label\nweb-1.png,14,{}\nphone-1.png,14,{}\n",
    "trainLabels.csv": "id;species\nweb-1;{}\nphone-1;{}\n",
}


@pytest.mark.parametrize("table_name", SIDECAR_TABLES)
def test_table_beside_images_gives_labels(tmp_path, table_name):
    write_images(tmp_path, "web-1.png web-2.png phone-1.png phone-2.png")
    (tmp_path / table_name).write_text(SIDECAR_TABLES[table_name].format("oak", "ash"))
    dataset = load_data(tmp_path)
    assert dataset.target.tolist() == ["ash", None, "oak", None]
    assert dataset.skipped == []
    assert load_data(tmp_path, pattern="(.*)-").target[0] == "phone"


def test_each_split_has_its_one_hot_table(tmp_path):
    content = BytesIO()
    Image.fromarray(GRAY).save(content, "PNG")
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for split, rows in [("train", ("1, 0", "0, 1")), ("valid", ("0, 1", "0, 0"))]:
            table = "filename, oak, ash\na.png, {}\nb.png, {}\n".format(*rows)
            archive.writestr(f"{split}/_classes.csv", table)
            archive.writestr(f"{split}/a.png", content.getvalue())
            archive.writestr(f"{split}/b.png", content.getvalue())
    dataset = load_data(tmp_path / "export.zip")
    assert dataset.target.tolist() == ["oak", "ash", "ash", None]


@pytest.mark.parametrize(
    "classes, written_encoding, encoding",
    [
        (["café", "猫"], "utf-8", None),
        (["café", "öl"], "cp437", None),
        (["狗", "猫"], "gbk", "gbk"),
    ],
)
def test_zip_names_without_utf8_flag(tmp_path, classes, written_encoding, encoding):
    path = tmp_path / "images.zip"
    names = [name.encode(written_encoding) for name in classes]
    placeholders = [bytes([65 + i]) * len(name) + b"/1" for i, name in enumerate(names)]
    with zipfile.ZipFile(path, "w") as archive:
        for placeholder in placeholders:
            archive.writestr(placeholder.decode() + ".pgm", b"P5 1 1 255 x")
    content = path.read_bytes()
    for placeholder, name in zip(placeholders, names, strict=True):
        content = content.replace(placeholder, name + b"/1")
    path.write_bytes(content)
    assert set(load_data(path, encoding=encoding).target) == set(classes)


TIFF_IMAGES = {
    "uint16 RGB": (PIXELS[..., :3].astype(np.uint16) * 16, {}),
    "dim uint16 RGB": (PIXELS[..., :3].astype(np.uint16), {"compression": "lzw"}),
    "big-endian": (GRAY.astype(np.uint16) * 3, {"byteorder": ">"}),
    "uint32": (GRAY.astype(np.uint32) * 2**24 + 1, {}),
    "int8": (GRAY.view(np.int8), {}),
    "float64": (GRAY / 7, {"bigtiff": True}),
    "float RGB": (PIXELS[..., :3].astype(np.float32) / 7, {"photometric": "rgb"}),
    "five bands": (PIXELS, {"photometric": "minisblack", "planarconfig": "contig"}),
    "five bands as an array": (PIXELS, {}),
}


@pytest.mark.parametrize("variant", TIFF_IMAGES)
def test_tiff_keeps_its_values(tmp_path, variant):
    pixels, options = TIFF_IMAGES[variant]
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    dataset = load_data(tmp_path)
    assert dataset.data.dtype == pixels.dtype
    assert np.array_equal(dataset.data, [pixels])
    assert not any("frame" in note for note in dataset.notes)
    assert ImageFeatures().fit_transform(dataset.data).any()
    (reduced,) = load_data(tmp_path, image_size=6).data
    assert reduced.shape == (6, 7, *pixels.shape[2:])
    assert abs(reduced.mean() - pixels.mean()) < 0.05 * pixels.std()


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack", "planarconfig": "separate"},
        {"imagej": True, "metadata": {"axes": "CYX"}},
    ],
)
def test_tiff_planes_are_bands(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(PIXELS, 2, 0), **options)
    assert np.array_equal(load_data(tmp_path).data, [PIXELS])


def test_16_bit_color_png_keeps_its_values(tmp_path):
    pixels = PIXELS[..., :3].astype(np.uint16) * 3
    opaque = np.dstack([pixels, np.full_like(GRAY, 65535, np.uint16)])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    (tmp_path / "b.png").write_bytes(imagecodecs.png_encode(opaque))
    assert np.array_equal(load_data(tmp_path).data, [pixels, pixels])


def test_unread_frames_are_noted(tmp_path):
    frames = [Image.fromarray(PIXELS[..., band]) for band in range(2)]
    for name in ("a.gif", "b.tif"):
        frames[0].save(tmp_path / name, save_all=True, append_images=frames[1:])
    dataset = load_data(tmp_path)
    assert np.array_equal(dataset.data, [GRAY, GRAY])
    assert "Read only the first frame of 'a.gif', 'b.tif'." in dataset.notes


@pytest.mark.parametrize("exif", [b"not a TIFF header", b"MM\0*"])
def test_corrupt_exif_is_ignored(tmp_path, exif):
    Image.fromarray(GRAY).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(load_data(tmp_path).data, [GRAY])


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("transformer", [ImageFeatures(), ContourAngles()], ids=repr)
def test_pillow_image_is_rotated_by_its_exif_tag(tmp_path, transformer, suffix):
    upright = np.pad(np.tri(30, 40, dtype=np.uint8) * 255, 3)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.rot90(upright)).save(path, exif=exif)
    expected = transformer.fit_transform([upright])
    with Image.open(path) as image:
        assert np.allclose(transformer.transform([image]), expected)
    assert np.allclose(transformer.transform(load_data(path).data), expected)


def test_one_color_image_is_not_many_gray_images():
    images = np.random.default_rng(0).random((6, 30, 40, 3))
    model = recommended("images").fit(images, [0, 1] * 3)
    with pytest.raises(ValueError, match="pass a list of one"):
        model.predict(images[0])


def test_polars_frame_is_read_by_rows():
    X = np.random.default_rng(0).random((64, 64))
    frame = polars.DataFrame(X, orient="row")
    expected = ImageFeatures().fit_transform(X)
    assert np.allclose(ImageFeatures().fit_transform(frame), expected)
