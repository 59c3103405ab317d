"""Opening an ONNX model."""

import os
from pathlib import Path
from typing import Any

from pps_sync.index.embedders import hub


def open_session(model: Path, cache: Path) -> Any:
    """A single-threaded session that any number of threads may run at once."""
    # Official builds report usage over the network unless this is set before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if not hub.intact(model):
        raise ValueError(f"{model.name} fails its checksum")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
