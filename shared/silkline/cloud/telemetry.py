"""Logs as lines of JSON, and metrics in CloudWatch's embedded format."""

import json
import logging
import os
import resource
import sys
import time
from collections import Counter

from silkline.cloud import names

# A function handles one call at a time, and its fetch threads should carry that call's ids too.
_context: dict[str, object] = {}
_began = {"wall": 0.0, "cpu": 0.0}
_counts: Counter[str] = Counter()


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"level": record.levelname, "message": record.getMessage(), **_context, **getattr(record, "ids", {})}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def begin_call(request_id: str) -> None:
    """Starts the log context, the counters and the clocks of one Lambda invocation."""
    if not _context:
        handler = logging.StreamHandler(sys.stdout)
        handler.setFormatter(_JsonFormatter())
        logging.basicConfig(handlers=[handler], force=True)
        logging.getLogger("silkline").setLevel(logging.INFO)
    _began.update(wall=time.monotonic(), cpu=time.process_time())
    _counts.clear()
    _context.clear()
    _context.update(function=os.environ.get(names.ROLE), request_id=request_id)


def count(**amounts: int) -> None:
    """Adds to this invocation's counters."""
    _counts.update(amounts)


def emit_metrics(stack: str, **counts: int) -> None:
    """`counts` become metrics, each of which costs money. The call's other figures are only logged."""
    figures = {
        "seconds": round(time.monotonic() - _began["wall"], 3),
        "cpu_seconds": round(time.process_time() - _began["cpu"], 3),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        **_counts,
    }
    metrics = [{"Name": name, "Unit": "Count"} for name in counts]
    directive = {"Namespace": "Silkline", "Dimensions": [["Stack"]], "Metrics": metrics}
    envelope = {"Timestamp": int(time.time() * 1000), "CloudWatchMetrics": [directive]}
    print(json.dumps({"_aws": envelope, "Stack": stack, **_context, **figures, **counts}), flush=True)
