"""Makes known-item queries from a manual's own index: Sphinx's genindex or SQLite's keyword index.

python -m tests.benchmarks.index_items INDEX.html > items.jsonl
"""

import json
import random
import re
import sys
from collections import defaultdict
from pathlib import Path

from bs4 import BeautifulSoup

COUNT = 300

if __name__ == "__main__":
    pages = defaultdict(set)
    index = BeautifulSoup(Path(sys.argv[1]).read_bytes(), "html.parser")
    for link in index.select(".indextable td > ul > li > a") or index.select("li > a"):
        # Sphinx's brackets say what kind of thing an entry is, in words that the page does not use.
        query = re.sub(r"\s*\(.*", "", link.get_text()).strip()
        if re.match(r"[^\W\d]", query):
            pages[query].add(link["href"].partition("#")[0])
    for query in random.Random(0).sample(sorted(pages), COUNT):
        print(json.dumps({"query": query, "pages": sorted(pages[query])}))
