import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import run_pps, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, ModelUnavailable
from pps_sync.home.settings import Settings, save_setting
from pps_sync.index.embedders import hub, make_embedder
from pps_sync.index.embedders.onnx_files import DEFAULT
from pps_sync.index.embedders.rows import unit_rows
from pps_sync.index.embedders.tokens import TokenLimit

ST_REPO = "sentence-transformers/all-MiniLM-L6-v2"
ST = f"st:{ST_REPO}"
WEIGHTS = "onnx/model_quantized.onnx"
EXACT = "onnx/model.onnx"
TEXTS = ["Ana avoids peanuts", "The ferry leaves at dawn", "Grease the dome's shutter monthly"]


def ready(spec, cache):
    embedder = make_embedder(spec, cache)
    embedder.fingerprint(download=True)
    return embedder


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return ready("default", tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def st(tmp_path_factory):
    return ready(ST, tmp_path_factory.mktemp("cache"))


@pytest.fixture(params=["default", pytest.param("st", marks=pytest.mark.st)])
def embedder(request):
    return request.getfixturevalue(request.param)


def snapshot_of(repo):
    folder = hub.repo_folder(repo)
    revision = (
        DEFAULT.revision if repo == DEFAULT.name else (folder / "refs/main").read_text("ascii")
    )
    return folder / "snapshots" / revision


@pytest.fixture
def copied(default, tmp_path, monkeypatch):
    """The default model's snapshot, in a Hugging Face cache that the test may harm."""
    source = hub.repo_folder(default.name)
    for part in ("blobs", "trees", "snapshots"):
        target = tmp_path / "hub" / source.name / part
        shutil.copytree(source / part, target, symlinks=part == "snapshots")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    return snapshot_of(default.name)


@pytest.fixture
def local_model(st, tmp_path):
    return shutil.copytree(snapshot_of(ST_REPO), tmp_path / "my model")


def run(script, *args, **env):
    start = "import sys, pathlib\nfrom pps_sync.index.embedders import make_embedder\n"
    start += "embedder = make_embedder(sys.argv[1], pathlib.Path(sys.argv[2]))\n"
    command = [sys.executable, "-c", start + script, *map(str, args)]
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=200
    )


def overwrite_middle(file):
    with file.open("r+b") as stream:
        stream.seek(file.stat().st_size // 2)
        stream.write(b"x" * 4096)


def test_a_question_is_nearest_to_its_answer(embedder):
    scores = embedder.embed(TEXTS) @ embedder.embed_query("when does the boat depart?")
    assert scores.argmax() == 1


def test_odd_texts_give_unit_rows(embedder):
    rows = embedder.embed(["", " \n", "half \ud83d", "\0", "東京で会議", "word " * 500_000])
    assert (rows.shape, rows.dtype) == ((6, 384), np.float32)
    assert np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert embedder.embed([]).shape == (0, 384)


def test_a_zero_or_nan_row_becomes_a_unit_row():
    rows = unit_rows(np.array([[0, 0], [np.nan, 1], [np.inf, 1], [3, 4]]))
    assert np.allclose(np.linalg.norm(rows, axis=1), 1)
    assert np.allclose(rows[3], [0.6, 0.8])


def test_what_fits_is_exactly_what_the_model_reads(embedder):
    _, fits = embedder.fits(download=False)
    assert fits("tide " * 254) and not fits("tide " * 255)
    assert fits("." * 254) and not fits("." * 255)
    assert fits("\udc80 " * 100)
    short, full, over = (embedder.embed(["tide " * 253 + end]) for end in ("", "ox", "ox hen"))
    assert np.array_equal(full, over) and not np.array_equal(short, full)


def test_token_vectors_are_in_context_and_leave_out_the_marks(embedder):
    texts = ["river bank", "savings bank", "", "tide " * 300 + "ox", "Unbelievably 🦭"]
    river, savings, empty, long, odd = embedder.token_vectors(texts)
    assert river[0] == ["river", "bank"] and np.allclose(np.linalg.norm(river[1], axis=1), 1)
    assert 0.5 < river[1][1] @ savings[1][1] < 0.97
    assert empty[0] == [] and empty[1].shape == (0, 384)
    assert long[0] == ["tide"] * 254 and long[1].shape == (254, 384)
    assert odd[0][1].startswith("##") and odd[0][-1] == "[UNK]"
    assert embedder.token_vectors([]) == [] and not embedder.is_multilingual


def test_threads_sharing_an_embedder_agree(embedder):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(embedder.embed, [TEXTS] * 8))
    assert np.allclose(results, embedder.embed(TEXTS), atol=1e-5)


def test_a_default_vector_does_not_depend_on_its_batch(default):
    assert np.array_equal(default.embed(TEXTS)[1], default.embed_query(TEXTS[1]))


@pytest.mark.st
def test_both_runtimes_agree_but_never_share_vectors(default, st):
    assert (default.embed(TEXTS) * st.embed(TEXTS)).sum(axis=1).min() > 0.97
    prints = {model.fingerprint(download=False) for model in (default, st)}
    assert len(prints) == 2 and all(re.fullmatch(r"[a-z0-9-]+", each) for each in prints)


@pytest.mark.parametrize("spec", ["", "minilm", "st:", "st: ", "onnx:", "openai: ", "ollama:small"])
def test_an_unknown_model_setting_names_the_choices(spec, tmp_path):
    with pytest.raises(InvalidInput, match="st:<name or folder>"):
        make_embedder(spec, tmp_path)


@pytest.mark.parametrize(
    ("spec", "fixture"), [("default", "default"), pytest.param(ST, "st", marks=pytest.mark.st)]
)
def test_once_downloaded_starts_light_and_uses_no_network_or_stdout(
    spec, fixture, request, tmp_path
):
    request.getfixturevalue(fixture)
    script = """
calls = []
def watch(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        calls.append(args)
        raise OSError("no network")
sys.addaudithook(watch)
embedder.fingerprint(download=True)
assert embedder.fits(download=True)[1]("a short text")
heavy = {"numpy", "torch", "tokenizers", "onnxruntime", "huggingface_hub"} & set(sys.modules)
assert not heavy, heavy
embedder.embed(["tea", "chess"])
assert not calls, calls
"""
    result = run(script, spec, tmp_path)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


@pytest.mark.parametrize("spec", ["default", pytest.param(ST, marks=pytest.mark.st)])
def test_a_missing_model_says_what_to_do(spec, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    embedder = make_embedder(spec, tmp_path)
    assert embedder.fits(download=True) is None
    with pytest.raises(ModelUnavailable, match="HF_HUB_OFFLINE"):
        embedder.fingerprint(download=True)
    with pytest.raises(ModelUnavailable, match="pps index"):
        embedder.embed_query("tea")


def test_an_unreachable_hub_is_reported(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "*"}
        script = "embedder.fingerprint(download=True)"
        result = run(script, "default", tmp_path, HF_HUB_CACHE=str(tmp_path), **env)
    assert re.search("ModelUnavailable: .* could not be downloaded", result.stderr)


@pytest.mark.parametrize("spec", ["default", pytest.param(ST, marks=pytest.mark.st)])
def test_the_tokenizer_comes_alone_and_the_rest_later(spec, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    embedder = make_embedder(spec, tmp_path / "cache")
    key, _ = embedder.fits(download=True)
    assert max(file.stat().st_size for file in tmp_path.rglob("*")) < 2_000_000
    with pytest.raises(ModelUnavailable, match="not downloaded"):
        embedder.fingerprint(download=False)
    assert embedder.fingerprint(download=True) == embedder.fingerprint(download=False)
    assert embedder.fits(download=False)[0] == key


def test_the_cache_is_found_where_hugging_face_keeps_it(tmp_path, monkeypatch):
    places = {"XDG_CACHE_HOME": "huggingface/hub", "HF_HOME": "hub", "HF_HUB_CACHE": ""}
    for name in [*places, "HUGGINGFACE_HUB_CACHE"]:
        monkeypatch.delenv(name, raising=False)
    for name, below in places.items():
        monkeypatch.setenv(name, str(tmp_path / name))
        assert hub.cache_root() == tmp_path / name / below


def test_another_revision_serves_only_without_the_pinned_one(copied, tmp_path):
    def fingerprint():
        return make_embedder("default", tmp_path).fingerprint(download=False)

    before = fingerprint()
    newer = copied.with_name("f" * 40)
    shutil.copytree(copied, newer, symlinks=True)
    write(copied.parent.parent, "refs/main", newer.name)
    assert fingerprint() == before
    (copied / WEIGHTS).unlink()
    assert fingerprint() != before


def test_a_missing_windows_runtime_is_named(default, tmp_path, monkeypatch):
    failing = "raise ImportError('DLL load failed while importing onnxruntime_pybind11_state')"
    monkeypatch.syspath_prepend(write(tmp_path, "path/onnxruntime.py", failing).parent)
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    with pytest.raises(ModelUnavailable, match=r"install Microsoft's Visual C\+\+"):
        make_embedder("default", tmp_path).embed(TEXTS)


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("name", [WEIGHTS, "tokenizer.json"])
def test_a_damaged_model_file_names_the_folder_to_delete(name, has_links, copied, tmp_path):
    if not has_links:
        (copied / name).resolve().replace(copied / name)
        assert hub.intact(copied / name)
    overwrite_middle(copied / name)
    with pytest.raises(ModelUnavailable, match=r"damaged.*delete .*models--Xenova"):
        make_embedder("default", tmp_path / "cache").embed(TEXTS)


def test_weights_in_the_shared_store_load_and_are_named_when_damaged(copied, tmp_path):
    blob, shared = (copied / WEIGHTS).resolve(), tmp_path / ("ab" * 32)
    blob.rename(shared)
    blob.symlink_to(shared)
    assert make_embedder("default", tmp_path / "cache").embed(TEXTS).shape == (3, 384)
    overwrite_middle(shared)
    with pytest.raises(ModelUnavailable, match=f"delete .*{shared.name}"):
        make_embedder("default", tmp_path / "cache").embed(TEXTS)


def test_a_saved_damaged_or_unwritable_graph_changes_no_vector(default, tmp_path):
    def same(cache):
        return np.array_equal(make_embedder("default", cache).embed(TEXTS), default.embed(TEXTS))

    assert same(tmp_path)
    [graph] = tmp_path.iterdir()
    written = graph.stat().st_mtime_ns
    assert same(tmp_path) and graph.stat().st_mtime_ns == written
    overwrite_middle(graph)
    assert same(tmp_path)
    [graph] = tmp_path.iterdir()
    assert same(graph / "not a folder")


def test_ctrl_c_abandons_the_rest_of_a_backlog(default, monkeypatch):
    started, ids = [], TokenLimit.ids

    def interrupt(self, text):
        started.append(text)
        if text == "20":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return ids(self, text)

    monkeypatch.setattr(TokenLimit, "ids", interrupt)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            default.embed([str(number) for number in range(5000)])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(started) < 2500


@pytest.mark.st
def test_a_local_folder_is_known_by_its_content_and_its_prompts_are_used(st, local_model, tmp_path):
    local = make_embedder(f"st:{local_model}", tmp_path / "cache")
    before, (key, _) = local.fingerprint(download=False), local.fits(download=False)
    assert np.allclose(local.embed(TEXTS), st.embed(TEXTS), atol=1e-5)
    os.utime(local_model / "config.json")
    assert local.fingerprint(download=False) == before

    prompts = {"prompts": {"query": "ask: ", "document": "tell: "}}
    (local_model / "config_sentence_transformers.json").write_text(json.dumps(prompts), "utf-8")
    assert local.fingerprint(download=False) != before
    assert np.allclose(local.embed_query("tea"), st.embed_query("ask: tea"), atol=1e-5)
    assert np.allclose(local.embed(["tea"]), st.embed(["tell: tea"]), atol=1e-5)
    new_key, fits = local.fits(download=False)
    assert new_key != key and fits("tide " * 252) and not fits("tide " * 253)


@pytest.mark.st
def test_a_damaged_or_missing_local_folder_is_named(local_model, tmp_path):
    (local_model / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelUnavailable, match="my model cannot be loaded"):
        make_embedder(f"st:{local_model}", tmp_path).embed(TEXTS)
    with pytest.raises(ModelUnavailable, match="gone is not a model's folder"):
        make_embedder(f"st:{tmp_path}/gone", tmp_path).fingerprint(download=True)


def test_without_the_extra_the_message_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ModelUnavailable, match="its `st` extra"):
        make_embedder(ST, tmp_path).fingerprint(download=True)


@pytest.fixture
def onnx_folder(default, tmp_path):
    """Makes a folder of the default model's files, with these settings files beside them."""

    def make(files=None, name="an export", weights="model.onnx"):
        folder = tmp_path / name
        for source, target in ((WEIGHTS, weights), ("tokenizer.json", "tokenizer.json")):
            write(folder, target, (snapshot_of(default.name) / source).read_bytes())
        settings = {"sentence_bert_config.json": {"max_seq_length": 256}} | (files or {})
        for file, content in settings.items():
            write(folder, file, json.dumps(content))
        return folder

    return make


def onnx(model, tmp_path, **settings):
    return make_embedder(f"onnx:{model}", tmp_path / "cache", Settings(**settings))


def test_an_onnx_model_from_the_hub_is_known_offline_once_fetched(default, tmp_path, monkeypatch):
    onnx(default.name, tmp_path).fingerprint(download=True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    named = onnx(default.name, tmp_path)
    assert named.fingerprint(download=False) != default.fingerprint(download=False)
    assert np.array_equal(named.embed(TEXTS), default.embed(TEXTS))
    _, fits = named.fits(download=False)  # its files allow 512 tokens
    assert fits("tide " * 510) and not fits("tide " * 511)
    assert not named.is_multilingual


@pytest.mark.parametrize(
    "pooling",
    [
        {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        {"pooling_mode": "max"},
        {"pooling_mode": "lasttoken"},
        {"pooling_mode": "mean", "include_prompt": False},
    ],
    ids=str,
)
@pytest.mark.st
def test_an_onnx_folder_is_run_as_sentence_transformers_runs_it(
    pooling, local_model, default, tmp_path
):
    settings = {
        "1_Pooling/config.json": {"word_embedding_dimension": 384, **pooling},
        "sentence_bert_config.json": {"max_seq_length": 12},
        "config_sentence_transformers.json": {
            "prompts": {"query": "ask about music: ", "document": "a cooking note: "}
        },
    }
    for file, content in settings.items():
        write(local_model, file, json.dumps(content))
    exact = hub.obtain(
        default.name, lambda s: (s / EXACT).exists(), lambda _: [EXACT], download=True
    )
    shutil.copy(exact / EXACT, local_model)
    ours, theirs = onnx(local_model, tmp_path), make_embedder(f"st:{local_model}", tmp_path)
    assert np.allclose(ours.embed(TEXTS), theirs.embed(TEXTS), atol=1e-4)
    assert np.allclose(ours.embed_query("tea"), theirs.embed_query("tea"), atol=1e-4)


def test_prompts_can_be_set_and_a_change_makes_new_vectors(default, onnx_folder, tmp_path):
    folder = onnx_folder(weights=WEIGHTS)
    plain = onnx(folder, tmp_path).fingerprint(download=False)
    prompted = onnx(folder, tmp_path, model_query_prompt="ask: ", model_document_prompt="tell: ")
    assert prompted.fingerprint(download=False) != plain
    assert np.array_equal(prompted.embed_query("tea"), default.embed_query("ask: tea"))
    assert np.array_equal(prompted.embed(["tea"]), default.embed(["tell: tea"]))
    write(folder, "1_Pooling/config.json", '{"pooling_mode": "cls"}')
    assert onnx(folder, tmp_path).fingerprint(download=False) != plain


def test_the_multilingual_preset_loads_from_the_hub_cache(default, tmp_path, monkeypatch):
    """The default model's files stand in for the preset's, which are large."""
    source = snapshot_of(default.name)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    preset = make_embedder("multilingual", tmp_path / "cache")
    with pytest.raises(ModelUnavailable, match=r"multilingual is not downloaded yet.*pps index"):
        preset.fingerprint(download=False)
    snapshot = hub.repo_folder(preset.name) / "snapshots" / ("a" * 40)
    write(snapshot, "model.onnx", (source / WEIGHTS).read_bytes())
    shutil.copy(source / "tokenizer.json", snapshot)
    assert preset.is_multilingual
    assert (preset.embed(TEXTS) @ preset.embed_query("when does the boat depart?")).argmax() == 1


@pytest.mark.parametrize(
    ("repo", "is_multilingual"),
    [
        ("sentence-transformers/all-mpnet-base-v2", False),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", True),
    ],
)
def test_the_vocabulary_tells_whether_a_model_reads_only_english(repo, is_multilingual, tmp_path):
    embedder = onnx(repo, tmp_path)
    assert embedder.fits(download=True) and embedder.is_multilingual == is_multilingual


def test_what_is_wrong_with_an_onnx_folder_is_named(onnx_folder, tmp_path):
    def refused(folder, words):
        with pytest.raises(ModelUnavailable, match=words):
            onnx(folder, tmp_path).embed(TEXTS)

    refused(tmp_path / "gone", "gone has no tokenizer.json")
    refused(onnx_folder(name="a", weights="other.bin"), "has no ONNX weights.*'st:")
    dense = {"modules.json": [{"type": "sentence_transformers.models.Dense"}]}
    refused(onnx_folder(dense, "b"), "ONNX file lacks.*Dense")
    too_long = onnx(onnx_folder({"sentence_bert_config.json": {"max_seq_length": 900}}), tmp_path)
    with pytest.raises(ModelUnavailable, match="failed"):
        too_long.embed(["tide " * 800])
    write(tmp_path / "b", "model.onnx", "cut short")
    refused(tmp_path / "b", "may be damaged.*copy it there again")


def test_a_folder_chosen_by_a_relative_path_serves_from_anywhere(
    onnx_folder, folder, home, monkeypatch
):
    model = onnx_folder()
    Memory.init(folder, home=home)
    write(folder, "knowledge/Ferry.md", TEXTS[1])
    monkeypatch.chdir(model.parent)
    save_setting(home / "settings.toml", "model", f"onnx:{model.name}")
    monkeypatch.chdir(home)
    with Memory(folder, home=home) as memory:
        assert memory.search("boat departure", mode="vector")[0].path == "knowledge/Ferry.md"
    write(model, "model.onnx", "cut short")
    assert "may be damaged" in run_pps("doctor", folder=folder, home=home, check=False).stdout
