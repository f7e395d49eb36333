import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models.bundle import MANIFEST, open_bundle, seal, staging
from models.classifier import Classifier
from models.errors import BundleError
from models.options import ModelOptions

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 10**6) | st.floats(-9, 9) | st.text("ab./", max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
    max_leaves=4,
)


@pytest.fixture
def copy(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle, tmp_path / "bundle")


@pytest.mark.parametrize("name", [MANIFEST, "encoder.onnx", "tokenizer.json", "ngrams.npy"])
@pytest.mark.parametrize("harm", ["cut", "missing"])
def test_a_damaged_file_is_named(copy, name, harm):
    if harm == "cut":
        (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    else:
        (copy / name).unlink()
    with pytest.raises(BundleError, match=name):
        open_bundle(copy)


def test_a_later_format_asks_for_an_upgrade(copy):
    (copy / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(BundleError, match="upgrade"):
        open_bundle(copy)


def test_a_graph_that_cannot_run_is_found_at_the_start(copy):
    manifest = open_bundle(copy).manifest
    (copy / "full.onnx").write_bytes(b"no graph")
    seal(copy, manifest)
    with pytest.raises(BundleError, match="cannot be run"):
        Classifier(ModelOptions(model=copy))


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_change_to_the_manifest_is_refused_cleanly(tiny_bundle, copy, data):
    original = json.loads((tiny_bundle / MANIFEST).read_text())
    place = changed = json.loads(json.dumps(original))
    key = data.draw(st.sampled_from(sorted(place)))
    while isinstance(place[key], dict) and place[key] and data.draw(st.booleans()):
        place = place[key]
        key = data.draw(st.sampled_from(sorted(place)))
    place[key] = data.draw(JSON)
    (copy / MANIFEST).write_text(json.dumps(changed))
    try:
        opened = open_bundle(copy)
    except BundleError as error:
        assert "\n" not in str(error)
    else:
        assert opened.manifest == open_bundle(tiny_bundle).manifest


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=40) | st.just(b"[" * 100_000))
def test_any_bytes_for_a_manifest_are_refused_cleanly(copy, content):
    (copy / MANIFEST).write_bytes(content)
    with pytest.raises(BundleError):
        open_bundle(copy)


def test_an_interrupted_write_leaves_the_old_bundle(copy):
    before = open_bundle(copy)
    with pytest.raises(KeyboardInterrupt), staging(copy) as folder:
        (folder / "half.onnx").write_bytes(b"half")
        raise KeyboardInterrupt
    assert open_bundle(copy) == before
    assert list(copy.parent.iterdir()) == [copy]


def test_a_folder_with_other_files_is_never_replaced(copy):
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(BundleError, match=r"notes\.txt"), staging(copy):
        pass
