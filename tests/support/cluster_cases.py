"""Pages and mishaps that the tests of OpenSearch share."""

import json

from tests.support.cluster_fronts import answer, bulk_items, joined

ANIMALS = {"a": ("Fox", "the red fox"), "b": ("Wolf", "the grey wolf"), "c": ("Owl", "the grey owl")}


def try_again(silk):
    silk.sql("UPDATE cluster_indexes SET retry_at = now()")
    silk.catch_up()


def is_bulk(request):
    return "/_bulk" in request.path


def failing_items(front, errors):
    """`errors` gives, for a word, the statuses with which documents that have it fail in turn."""

    def meddle(request):
        if not is_bulk(request):
            return None
        items = []
        for name, target, document in bulk_items(request.body):
            turns = next((own for word, own in errors.items() if word in json.dumps(document)), iter(()))
            if status := next(turns, None):
                items.append({name: {"status": status, "error": {"type": "made_up", "reason": f"error {status}"}}})
            else:
                items += front.ask("POST", request.path, joined(filter(None, [{name: target}, document])))[0]["items"]
        return answer({"errors": True, "items": items})

    front.meddle = meddle
