"""Logs as lines of JSON, and metrics in CloudWatch's embedded format."""

import json
import logging
import os
import sys
import time

from silkline.cloud import names

# A function handles one call at a time, and its fetch threads should carry that call's ids too.
_context: dict[str, object] = {}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"level": record.levelname, "message": record.getMessage(), **_context, **getattr(record, "ids", {})}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def begin_call(request_id: str) -> None:
    if not _context:
        handler = logging.StreamHandler(sys.stdout)
        handler.setFormatter(_JsonFormatter())
        logging.basicConfig(handlers=[handler], force=True)
        logging.getLogger("silkline").setLevel(logging.INFO)
    _context.clear()
    _context.update(function=os.environ.get(names.ROLE), request_id=request_id)


def emit_metrics(stack: str, **counts: int) -> None:
    metrics = [{"Name": name, "Unit": "Count"} for name in counts]
    directive = {"Namespace": "Silkline", "Dimensions": [["Stack"]], "Metrics": metrics}
    envelope = {"Timestamp": int(time.time() * 1000), "CloudWatchMetrics": [directive]}
    print(json.dumps({"_aws": envelope, "Stack": stack, **_context, **counts}), flush=True)
