"""The pretrained model; `make test-pretrained` runs the marked tests."""

import json
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import normalize

from manifold_dr import LabeledKFold, PretrainedFeatures, compare, recommended
from manifold_dr.__main__ import main
from manifold_dr.core import parallel
from manifold_dr.core.exceptions import PretrainedModelError, format_message
from manifold_dr.features import model_files, pretrained
from manifold_dr.features.feature_cache import get_cache_path
from manifold_dr.features.lazy_images import LazyImages
from manifold_dr.features.set_images import SetImageFeatures

requires_extra = pytest.mark.pretrained
Y_TRUE = np.arange(24) // 12
Y_PARTIAL = np.where(np.arange(24) % 4, -1, Y_TRUE)


@pytest.fixture(scope="module")
def crops():
    photos = load_sample_images().images
    return np.vstack(
        [
            extract_patches_2d(photo, (200, 200), max_patches=12, random_state=0)
            for photo in photos
        ]
    )


@pytest.fixture
def model_directory(tmp_path):
    """A copy of the default model."""
    source = model_files.resolve_model_directory(
        PretrainedFeatures().model, pretrained.PROCESSOR_FILE_NAMES
    )
    return shutil.copytree(source, tmp_path / "model")


@pytest.fixture
def failing_download(monkeypatch):
    """Make every download fail without using the network."""

    def raise_connection_error(repository, file_names):
        raise ConnectionError(repository)

    monkeypatch.setattr(pretrained, "find_spec", lambda name: True)
    monkeypatch.setattr(model_files, "_download_model", raise_connection_error)


def count_cache_writes():
    """Return the highest rowid: every write takes a new one, even a replacement."""
    with closing(sqlite3.connect(get_cache_path())) as connection:
        return connection.execute("select max(rowid) from rows").fetchone()[0]


def test_missing_extra_error_gives_install_command(monkeypatch, crops):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="pip install torch"):
        recommended("images", pretrained=True).fit(crops, Y_PARTIAL)


@pytest.mark.usefixtures("failing_download")
@pytest.mark.parametrize("in_sets", [False, True])
def test_download_error_is_os_error_with_model_parameter(crops, in_sets):
    model = PretrainedFeatures("absent")
    if in_sets:
        model = SetImageFeatures(model)
    with pytest.raises(OSError, match=r"^model='absent' is not a directory") as caught:
        model.fit(np.split(crops, 8) if in_sets else crops)
    assert caught.type is PretrainedModelError
    message = format_message(caught.value, lambda parameter: f"--{parameter.name}")
    assert "set --model to that directory" in message


def restore_0_2_model(model_directory, fingerprint, **parameters):
    """Return a fitted `PretrainedFeatures` from the state that 0.2 pickled."""
    state = PretrainedFeatures(model_directory, **parameters).get_params()
    model = PretrainedFeatures.__new__(PretrainedFeatures)
    del state["center_crop"]
    model.__setstate__(state | {"fingerprint_": fingerprint, "_n_features_out": 2})
    return model


@pytest.mark.parametrize("had_tokenizer", [False, True])
def test_stored_model_reads_cache_of_0_2_1(monkeypatch, tmp_path, had_tokenizer):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: True)
    contents = {"config.json": b"{}", "model.safetensors": b"invalid"}
    if had_tokenizer:
        contents["tokenizer_config.json"] = b"[]"
    checksums = "".join(sha256(content).hexdigest() for content in contents.values())
    fingerprint = sha256(checksums.encode()).hexdigest()
    contents |= {"tokenizer_config.json": b"[]", "processor_config.json": b"1"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    header = f"(1, '{fingerprint}', 'auto', '|u1', (1, 2))"
    key = sha256(header.encode() + b"\x01\x02").digest()
    expected = np.array([[0.6, 0.8]], np.float32)
    get_cache_path().parent.mkdir()
    with closing(sqlite3.connect(get_cache_path())) as connection, connection:
        connection.execute("create table rows (key blob primary key, value blob)")
        connection.execute("insert into rows values (?, ?)", [key, expected.tobytes()])
    model = restore_0_2_model(tmp_path, fingerprint)
    np.testing.assert_array_equal(model.transform([np.uint8([[1, 2]])]), expected)
    (tmp_path / "preprocessor_config.json").write_text("{}")
    with pytest.raises(PretrainedModelError, match="changed since fit"):
        model.transform([np.uint8([[1, 2]])])


def test_cache_path_expands_home_directory(monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("MANIFOLD_DR_CACHE", "~/x")
    assert get_cache_path() == tmp_path / "x" / "features.sqlite"


def test_omp_num_threads_applies_without_visible_blas(monkeypatch):
    controller = SimpleNamespace(lib_controllers=[])
    monkeypatch.setattr(parallel, "_get_blas_controller", lambda: controller)
    monkeypatch.setenv("OMP_NUM_THREADS", "37")
    assert parallel.get_thread_count(None) == 37
    monkeypatch.setenv("OMP_NUM_THREADS", "0")
    assert parallel.get_thread_count(None) == parallel.get_thread_count(-1)


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        ('{"weight_map": {"a": "absent.safetensors"}}', "lacks absent.safetensors"),
        ('{"weight_map": {"a": "shard.bin"}}', "lacks shard.bin.*never loaded"),
        ('{"weight_m', "corrupt model.safetensors.index.json"),
    ],
)
def test_unusable_shards_are_named(tmp_path, index, cause):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "shard.bin").touch()
    (tmp_path / "model.safetensors.index.json").write_text(index)
    with pytest.raises(PretrainedModelError, match=cause):
        model_files.resolve_model_directory(tmp_path, [])


@requires_extra
def test_no_image_is_embedded_twice(crops):
    model = recommended("images", pretrained=True)
    assert compare(model, crops, Y_TRUE, repeats=3, n_jobs=2).accuracy[0] > 0.9
    scores = cross_val_score(model, crops, Y_PARTIAL, cv=LabeledKFold(3), n_jobs=2)
    assert scores.mean() > 0.8
    pickled = pickle.dumps(model.fit(crops, Y_PARTIAL))
    assert np.mean(pickle.loads(pickled).predict(crops) == Y_TRUE) > 0.9
    assert len(pickled) < 5e6
    assert count_cache_writes() == 24


@requires_extra
def test_features_depend_on_content_and_not_on_storage_format(crops):
    gray = crops[0, ..., 0]
    equivalents = [
        gray,
        gray / 255,
        Image.fromarray(gray).convert("P"),
        np.dstack([gray] * 3),
    ]
    features = PretrainedFeatures(precision="float32").fit_transform(
        [*equivalents, gray.reshape(100, -1)]
    )
    assert np.allclose(features[:4], features[0], atol=1e-4)
    assert not np.allclose(features[4], features[0], atol=1e-2)
    low_precision = PretrainedFeatures(precision="bfloat16").fit_transform([gray])
    assert low_precision[0] @ features[0] > 0.99
    with pytest.raises(ValueError, match="Image 1 contains NaN"):
        PretrainedFeatures().fit_transform([gray, gray * np.nan])


@requires_extra
def test_image_features_outweigh_pretrained_features_on_digits():
    digits = load_digits()
    model = recommended("images", pretrained=True)
    model.fit(digits.images[:60], digits.target[:60])
    assert model["learner"].block_shares_["own"] > 0.5


@requires_extra
def test_sets_are_classified_and_embedded_once(crops):
    sets = np.split(crops, 8)
    y = np.arange(8) // 4
    model = recommended("sets", pretrained=True).fit(sets[::2], y[::2])
    assert model.score(sets[1::2], y[1::2]) == 1
    assert count_cache_writes() == 24


@requires_extra
def test_model_directory_runs_no_code_and_changes_are_detected(model_directory, crops):
    expected = PretrainedFeatures().fit_transform(crops[:1])
    model = PretrainedFeatures(model_directory).fit(crops)
    assert count_cache_writes() == 1

    (model_directory / "custom.py").write_text("raise SystemExit('custom.py ran')")
    config_path = model_directory / "config.json"
    settings = json.loads(config_path.read_text())
    settings["auto_map"] = {"AutoModel": "custom.Model", "AutoConfig": "custom.Config"}
    config_path.write_text(json.dumps(settings))
    with pytest.raises(ValueError, match="changed since fit") as caught:
        model.transform(crops)
    assert caught.type is PretrainedModelError
    assert np.allclose(model.fit_transform(crops[:1]), expected)
    assert count_cache_writes() == 2

    for override, cause in [
        ({"model_type": "custom"}, "custom"),
        ({"num_hidden_layers": 13}, "is missing"),
    ]:
        config_path.write_text(json.dumps(settings | override))
        with pytest.raises(ValueError, match=f"{cause}.*Set model to") as caught:
            model.fit(crops)
        assert caught.type is PretrainedModelError


@requires_extra
def test_command_uses_pretrained_model(crops, tmp_path, capsys):
    for index, crop in enumerate(crops):
        class_directory = tmp_path / "in" / "ab"[Y_TRUE[index]]
        class_directory.mkdir(parents=True, exist_ok=True)
        Image.fromarray(crop).save(class_directory / f"{index}.png")
    arguments = [str(tmp_path / "in"), "--out", str(tmp_path / "out")]
    main(arguments)
    assert "Using the pretrained model" in capsys.readouterr().out
    assert count_cache_writes() == 24
    with pytest.raises(SystemExit, match=r"--model .*absent.* is not a directory"):
        main([*arguments, "--model", str(tmp_path / "absent")])


def compute_reference_output(model, images, processor=None):
    """Return the output of plain `transformers`, with the model's own processor."""
    import torch
    from transformers import AutoImageProcessor, AutoModel

    processor = processor or AutoImageProcessor.from_pretrained(model, backend="pil")
    inputs = processor(list(map(Image.fromarray, images)), return_tensors="pt")
    reference = AutoModel.from_pretrained(model)
    with torch.no_grad():
        return getattr(reference, "vision_model", reference)(**inputs)


def pool_reference_output(output, n_prefix_tokens=None):
    """Return the normalized pooler output, or class token and mean patch token."""
    if n_prefix_tokens is None:
        return normalize(output.pooler_output.flatten(1))
    tokens = output.last_hidden_state.numpy()
    blocks = [tokens[:, 0], tokens[:, n_prefix_tokens:].mean(axis=1)]
    return np.hstack(list(map(normalize, blocks))) / np.sqrt(2)


def assert_features_match(model, images, expected):
    extractor = PretrainedFeatures(model, precision="float32", device="cpu")
    np.testing.assert_allclose(extractor.fit_transform(images), expected, atol=1e-5)


@pytest.fixture(scope="module")
def photos():
    """A wide photograph, a tall one, and a dim one."""
    temple, flower = (photo[::2, ::2] for photo in load_sample_images().images)
    return [temple, flower[:, 100:220], temple // 4]


@requires_extra
@pytest.mark.parametrize(
    ("model", "n_prefix_tokens"),
    [
        ("facebook/dinov2-small", 1),
        ("microsoft/resnet-50", None),
        ("google/siglip-base-patch16-224", None),
    ],
)
def test_published_model_matches_transformers(model, n_prefix_tokens, photos):
    output = compute_reference_output(model, photos)
    assert_features_match(model, photos, pool_reference_output(output, n_prefix_tokens))


TINY_VIT = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "image_size": 32,
    "patch_size": 8,
}
TINY_STAGES = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "image_size": 32}
TINY_SETTINGS = {
    "swin": TINY_STAGES | {"window_size": 2},
    "hiera": TINY_STAGES
    | {
        "image_size": [32, 32],
        "num_query_pool": 1,
        "masked_unit_attention": [True, False],
    },
    "resnet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
    "clip": {"vision_config": TINY_VIT, "text_config": TINY_VIT},
    "dinov2_with_registers": TINY_VIT | {"num_register_tokens": 4},
}
SQUARE = {"height": 32, "width": 32}


def save_tiny_model(directory, model_type, max_shard_size="1GB", **processor_settings):
    """Save a model with seeded random weights, and the settings of its processor."""
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, **TINY_SETTINGS.get(model_type, TINY_VIT))
    model = AutoModel.from_config(config)
    model.save_pretrained(directory, max_shard_size=max_shard_size)
    settings = {"image_processor_type": "ViTImageProcessor", "size": SQUARE}
    settings |= processor_settings
    (directory / "preprocessor_config.json").write_text(json.dumps(settings))


def update_config(directory, **settings):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


@requires_extra
@pytest.mark.parametrize(
    ("model_type", "n_prefix_tokens"),
    [
        ("swin", None),
        ("hiera", None),
        ("siglip_vision_model", None),
        ("clip", None),
        ("vit", 1),
        ("vit_msn", 1),
        ("deit", 2),
        ("dinov2_with_registers", 5),
    ],
)
def test_pooling_suits_the_architecture(tmp_path, photos, model_type, n_prefix_tokens):
    save_tiny_model(tmp_path, model_type)
    output = compute_reference_output(tmp_path, photos)
    assert_features_match(
        tmp_path, photos, pool_reference_output(output, n_prefix_tokens)
    )


@requires_extra
def test_masked_autoencoder_sees_every_patch(tmp_path, photos):
    save_tiny_model(tmp_path, "vit_mae")
    update_config(tmp_path, mask_ratio=0.0)
    expected = pool_reference_output(compute_reference_output(tmp_path, photos), 1)
    update_config(tmp_path, mask_ratio=0.75)
    assert_features_match(tmp_path, photos, expected)


@requires_extra
@pytest.mark.parametrize(
    "settings",
    [
        {"do_normalize": False},
        {"image_processor_type": "BitImageProcessor", "crop_size": 20},
        {"image_processor_type": "BitImageProcessor", "do_center_crop": False},
        {"image_processor_type": "MobileViTImageProcessor", "crop_size": 32},  # BGR
        {"size": {"shortest_edge": 32}},  # the input's shape depends on the image
    ],
)
@pytest.mark.parametrize(
    ("model_type", "n_prefix_tokens"), [("resnet", None), ("dinov2", 1)]
)
def test_processor_settings_apply(
    tmp_path, photos, settings, model_type, n_prefix_tokens
):
    save_tiny_model(tmp_path, model_type, **settings)
    outputs = [compute_reference_output(tmp_path, [photo]) for photo in photos]
    expected = [pool_reference_output(output, n_prefix_tokens) for output in outputs]
    assert_features_match(tmp_path, photos, np.vstack(expected))


@requires_extra
@pytest.mark.parametrize(
    "settings",
    [
        {"image_processor_type": "BitImageProcessor", "size": 40, "crop_size": 32},
        {"image_processor_type": "ConvNextImageProcessor", "size": 32},
    ],
)
def test_center_crop_can_be_disabled(tmp_path, photos, settings):
    from transformers import ViTImageProcessorPil

    normalization = {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.6, 0.5, 0.4]}
    save_tiny_model(tmp_path, "vit", **settings, **normalization)
    cropped = pool_reference_output(compute_reference_output(tmp_path, photos), 1)
    processor = ViTImageProcessorPil(
        size=SQUARE, resample=Image.Resampling.BICUBIC, **normalization
    )
    whole = pool_reference_output(
        compute_reference_output(tmp_path, photos, processor), 1
    )
    assert not np.allclose(whole, cropped, atol=1e-3)
    for center_crop, expected in [(True, cropped), (False, whole)]:
        model = PretrainedFeatures(
            tmp_path, center_crop=center_crop, precision="float32"
        )
        np.testing.assert_allclose(model.fit_transform(photos), expected, atol=1e-5)


@requires_extra
def test_processor_config_and_image_size_apply(tmp_path, photos):
    from transformers import ViTImageProcessorPil

    save_tiny_model(tmp_path, "vit")
    (tmp_path / "preprocessor_config.json").unlink()
    processor = ViTImageProcessorPil(
        size=SQUARE, image_mean=[0.485, 0.456, 0.406], image_std=[0.229, 0.224, 0.225]
    )
    output = compute_reference_output(tmp_path, photos, processor)
    assert_features_match(tmp_path, photos, pool_reference_output(output, 1))

    processor.do_normalize = False
    settings = {"image_processor": json.loads(processor.to_json_string())}
    (tmp_path / "processor_config.json").write_text(json.dumps(settings))
    output = compute_reference_output(tmp_path, photos, processor)
    assert_features_match(tmp_path, photos, pool_reference_output(output, 1))


@requires_extra
def test_processor_runs_no_code_from_model_directory(tmp_path, photos):
    auto_map = {"AutoImageProcessor": "custom.Processor"}
    save_tiny_model(tmp_path, "vit", auto_map=auto_map)
    (tmp_path / "custom.py").write_text("raise SystemExit('custom.py ran')")
    assert PretrainedFeatures(tmp_path).fit_transform(photos).shape == (3, 32)


@requires_extra
def test_sharded_model_loads_and_only_its_files_are_fingerprinted(tmp_path, photos):
    save_tiny_model(tmp_path, "vit", max_shard_size="8KB")
    shard_paths = sorted(tmp_path.glob("*.safetensors"))
    assert len(shard_paths) > 1
    expected = pool_reference_output(compute_reference_output(tmp_path, photos), 1)
    model = PretrainedFeatures(tmp_path, precision="float32").fit(photos)
    for name in ("tokenizer_config.json", "other.safetensors"):
        (tmp_path / name).write_text("{}")
    np.testing.assert_allclose(model.transform(photos), expected, atol=1e-5)
    shard_paths[-1].write_text("modified")
    with pytest.raises(PretrainedModelError, match="changed since fit"):
        model.transform(photos)


@requires_extra
def test_unsupported_models_are_refused_with_the_cause(tmp_path, photos):
    from safetensors.numpy import load_file, save_file

    save_tiny_model(tmp_path / "unpooled", "ijepa")
    save_tiny_model(tmp_path / "timm", "vit")
    timm_config = {"architecture": "resnet18", "pretrained_cfg": {}}
    (tmp_path / "timm" / "config.json").write_text(json.dumps(timm_config))
    save_tiny_model(tmp_path / "mismatched", "vit", size={"height": 48, "width": 48})
    save_tiny_model(tmp_path / "untrained_pooler", "beit")
    weights_path = tmp_path / "untrained_pooler" / "model.safetensors"
    weights = load_file(weights_path)
    save_file(
        {key: weights[key] for key in weights if "pooler" not in key}, weights_path
    )
    for name, cause in [
        ("unpooled", "'ijepa' has no pooled output"),
        ("timm", "format of timm"),
        ("mismatched", "48"),
        ("untrained_pooler", "pooler.* is missing"),
    ]:
        with pytest.raises(PretrainedModelError, match=f"cannot be used.*{cause}"):
            PretrainedFeatures(tmp_path / name).fit(photos)


@requires_extra
def test_random_model_is_refused(tmp_path, photos, monkeypatch):
    from manifold_dr.features import pretrained_model

    save_tiny_model(tmp_path, "vit_mae")
    monkeypatch.setattr(pretrained_model, "_disable_masking", lambda embeddings: None)
    with pytest.raises(PretrainedModelError, match="output is random"):
        PretrainedFeatures(tmp_path).fit(photos)


@requires_extra
@pytest.mark.parametrize("scale", [1 / 255, 1.0, np.uint16(16), np.uint16(257)])
def test_brightness_is_kept_in_every_encoding(tmp_path, photos, scale):
    save_tiny_model(tmp_path, "vit")
    expected = pool_reference_output(compute_reference_output(tmp_path, photos), 1)
    assert expected[0] @ expected[2] < 0.99
    assert_features_match(tmp_path, [photo * scale for photo in photos], expected)


@requires_extra
def test_stored_model_keeps_preprocessing_and_pooling_of_0_2(tmp_path, photos):
    from transformers import ViTImageProcessorPil

    save_tiny_model(tmp_path, "swin")
    dim_image = np.minimum(photos[0][100:132, 100:132], 85)
    assert dim_image.max() == 85
    processor = ViTImageProcessorPil(
        size=SQUARE, image_mean=[0.485, 0.456, 0.406], image_std=[0.229, 0.224, 0.225]
    )
    output = compute_reference_output(tmp_path, [3 * dim_image], processor)
    fingerprint = model_files.compute_combined_checksum(tmp_path.iterdir())
    model = restore_0_2_model(tmp_path, fingerprint, precision="float32")
    np.testing.assert_allclose(
        model.transform([dim_image]), pool_reference_output(output, 1), atol=1e-5
    )
    output = compute_reference_output(tmp_path, [dim_image])
    np.testing.assert_allclose(
        model.fit_transform([dim_image]), pool_reference_output(output), atol=1e-5
    )


@requires_extra
def test_accelerator_is_called_by_one_thread_at_a_time(tmp_path, monkeypatch):
    from manifold_dr.features import pretrained_model

    save_tiny_model(tmp_path, "vit")
    images = np.random.default_rng(0).integers(256, size=(60, 9, 9, 3), dtype=np.uint8)
    expected = pool_reference_output(compute_reference_output(tmp_path, images), 1)
    model = PretrainedFeatures(tmp_path, precision="float32", device="cpu", n_jobs=4)
    model.fit(images)
    encoder = pretrained_model.load_image_encoder(
        tmp_path, model.fingerprint_, "cpu", "float32", True, pretrained.FEATURE_VERSION
    )
    run_model = encoder.run_model
    device_lock = threading.Lock()
    thread_names = []

    def run_exclusively(pixel_values):
        assert device_lock.acquire(blocking=False)
        thread_names.append(threading.current_thread().name)
        features = run_model(pixel_values)
        device_lock.release()
        return features

    monkeypatch.setattr(encoder, "is_cpu", False)
    monkeypatch.setattr(encoder, "run_model", run_exclusively)
    with ThreadPoolExecutor(2, "caller") as executor:
        features = list(executor.map(model.transform, np.split(images, 2)))
    np.testing.assert_allclose(np.vstack(features), expected, atol=1e-5)
    assert {name.partition("_")[0] for name in thread_names} == {"caller"}


@requires_extra
def test_lazy_images_are_decoded_once_and_released(tmp_path):
    class Reader:
        def read_image(self, name):
            image = np.random.default_rng(int(name)).integers(
                256, size=(9, 9, 3), dtype="u1"
            )
            live_images[name] = image
            live_counts.append(len(live_images))
            return image

    live_images = weakref.WeakValueDictionary()
    live_counts = []
    save_tiny_model(tmp_path, "vit")
    images = LazyImages(Reader(), list(map(str, range(500))))
    features = PretrainedFeatures(tmp_path, n_jobs=2).fit_transform(images)
    assert len(np.unique(features, axis=0)) == 500
    assert len(live_counts) <= 502  # fit reads the first image twice
    assert max(live_counts) < 125


@requires_extra
def test_first_use_writes_nothing_to_a_pipe_and_later_use_is_offline(tmp_path):
    def run_script(script, **variables):
        environment = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")} | variables
        result = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, env=environment
        )
        assert (result.returncode, result.stdout + result.stderr) == (0, b"")

    script = """
import numpy as np
from manifold_dr import PretrainedFeatures
from manifold_dr.core import parallel
parallel.PROGRESS_DELAY_SECONDS = 0
PretrainedFeatures().fit_transform([np.eye(9)] * 3)
"""
    run_script(script, HF_HUB_VERBOSITY="error", HF_HUB_ETAG_TIMEOUT=str(10**9))
    for path in tmp_path.glob("hub/*/trees"):  # 0.2 did not cache the list of files
        shutil.rmtree(path)
    run_script(script, HF_HUB_OFFLINE="1")
