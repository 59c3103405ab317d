"""Opens an ONNX model. Its optimised graph is cached in ONNX Runtime's own format, which later
loads map into memory instead of parsing.
"""

import contextlib
import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import xxhash

from pps_sync.index.embedders import hub


def open_session(model: Path, cache: Path | None, on_loading: Callable[[], None]) -> Any:
    """Open a single-threaded session, which any number of threads may run at once."""
    # Official builds report usage over the network unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if cache is None:
        on_loading()
        return _session(model, optimise=True)
    stat = model.stat()
    made_for = (str(model), stat.st_mtime_ns, stat.st_size, onnxruntime.__version__, _processor())
    stem = f"graph-{xxhash.xxh3_64_hexdigest(ascii(made_for).encode())}"
    # If anything goes wrong with the cache, fall back to the original model.
    with contextlib.suppress(Exception):
        for saved in cache.glob(f"{stem}-*.ort"):
            if saved.name == _checked_name(stem, saved):
                on_loading()
                return _session(saved, optimise=False)
    if not hub.intact(model):
        raise ValueError(f"{model.name} fails its checksum")
    with contextlib.suppress(Exception):
        return _optimise_and_save(model, cache, stem)
    return _session(model, optimise=True)


def _optimise_and_save(model: Path, cache: Path, stem: str) -> Any:
    cache.mkdir(parents=True, exist_ok=True)
    for outdated in cache.glob("graph-*"):
        outdated.unlink(missing_ok=True)
    draft = cache / f"graph-draft-{os.urandom(8).hex()}.ort"
    try:
        session = _session(model, optimise=True, save_to=draft)
        draft.replace(cache / _checked_name(stem, draft))
    finally:
        draft.unlink(missing_ok=True)
    return session


def _session(model: Path, *, optimise: bool, save_to: Path | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if os.name != "nt":  # Windows cannot delete a file while it is mapped
            options.add_session_config_entry("session.use_memory_mapped_ort_model", "1")
            options.add_session_config_entry("session.use_ort_model_bytes_for_initializers", "1")
    if save_to:
        options.optimized_model_filepath = str(save_to)
    # Turn off ONNX Runtime's fallback to another provider. It would print to stdout, and would only
    # try the CPU again.
    return onnxruntime.InferenceSession(
        str(model), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def _checked_name(stem: str, file: Path) -> str:
    digest = xxhash.xxh3_64()
    with file.open("rb") as stream:
        while block := stream.read(1 << 18):
            digest.update(block)
    return f"{stem}-{digest.hexdigest()}.ort"


def _processor() -> str:
    """Identify the processor's features, since an optimised graph may depend on them."""
    features = os.environ.get("PROCESSOR_IDENTIFIER", "")
    with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="latin-1") as lines:
        features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return f"{platform.machine()} {features}"
