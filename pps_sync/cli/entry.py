"""Provides the entry point of `pps`.

Hook calls bypass click, because importing it takes longer than answering the hook.
"""

import gc
import os
import sys

_HOOK_OPTIONS = ("--client", "--ns", "--home")


def main() -> None:
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # File names in the folder are UTF-8 whatever the locale is, so restart in UTF-8 mode.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-m", "pps_sync", *sys.argv[1:]])
    # OpenBLAS loads faster with one thread than with many.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The default of 700 has the garbage collector scan each module many times as others load.
    gc.set_threshold(20_000)
    if (options := _hook_options(sys.argv[1:])) is None:
        from pps_sync.cli import app

        status = app.run()
        gc.freeze()  # otherwise Python would scan all objects for garbage as it exits
        sys.exit(status)
    from pps_sync.cli.hook_call import run_hook

    gc.disable()  # garbage collection would only slow this short process, which mostly imports code
    status = run_hook(**options)
    # The client waits for this process to end. The hook has closed its files and flushed what it
    # printed, so skip Python's teardown, which takes up to 25 ms.
    os._exit(status)


def _hook_options(words: list[str]) -> dict[str, str] | None:
    """Parse a hook's command line as `pps setup` writes it. Return None for any other."""
    options = {}
    if len(words) > 2 and words[0] == "--dir":
        options["folder"], words = words[1], words[2:]
    names, values = words[1::2], words[2::2]
    if words[:1] != ["hook"] or len(names) != len(values) or set(names).difference(_HOOK_OPTIONS):
        return None
    return options | {name[2:]: value for name, value in zip(names, values, strict=True)}
