"""Reading an import's report."""


def counts(report):
    """(read, written) by kind, once every sum has been checked."""
    for kind in report.kinds.values():
        assert kind.read == kind.written + kind.skipped
        assert kind.skipped == sum(reason.count for reason in kind.reasons)
    for total in ("read", "written", "skipped"):
        assert getattr(report, total) == sum(getattr(k, total) for k in report.kinds.values())
    return {name: (kind.read, kind.written) for name, kind in report.kinds.items()}


def reasons(report, kind):
    return {reason.reason: reason.count for reason in report.kinds[kind].reasons}


def messages(memory, *fields):
    said = (event for event in memory.log.show() if event["kind"] == "message")
    return [tuple(event.get(field) for field in fields) for event in said]
