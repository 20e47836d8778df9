"""The graphs of pages and of domains, as GEXF 1.2 for Gephi."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import quoteattr

from silkline.corpus.formats import Chunks
from silkline.corpus.reports import domain_of
from silkline.corpus.tables import Corpus, citations

Node = tuple[int, str, list[object]]  # its number, label and attributes
Edge = tuple[int, int, int]  # from, to and weight

_NOT_XML = re.compile("[\0-\x1f\ufffe\uffff]")
_MAX_REDIRECTS = 20


def page_graph(corpus: Corpus) -> Chunks:
    """The corpus's pages, and the links among them."""
    numbers: dict[str, int] = {}

    def nodes() -> Iterator[Node]:
        for page, visit in corpus.with_visits():
            numbers[page.url] = len(numbers)
            attributes: list[object] = [page.url, domain_of(page.url), page.language, visit.depth if visit else 0]
            yield numbers[page.url], page.title or page.url, attributes

    def edges() -> Iterator[Edge]:
        redirects = corpus.redirects()

        def destination(url: str) -> int | None:
            for _ in range(_MAX_REDIRECTS if url in redirects else 0):
                url = redirects.get(url, url)
            return numbers.get(url)

        for page in corpus.pages():
            source, targets = numbers[page.url], {destination(link.url) for link in citations(page)}
            yield from ((source, target, 1) for target in targets if target is not None and target != source)

    return _gexf({"url": "string", "domain": "string", "language": "string", "depth": "integer"}, nodes(), edges())


def domain_graph(corpus: Corpus) -> Chunks:
    """The corpus's domains and those that they cite. A weight is the number of citing pages."""
    numbers: dict[str, int] = {}
    pages: Counter[int] = Counter()
    weights: Counter[int] = Counter()  # a pair as one number takes a third of the memory
    for page in corpus.pages():
        source = numbers.setdefault(domain_of(page.url), len(numbers))
        pages[source] += 1
        targets = {numbers.setdefault(domain_of(link.url), len(numbers)) for link in citations(page)}
        weights.update(source << 32 | target for target in targets - {source})
    nodes: Iterator[Node] = ((number, domain, [pages[number]]) for domain, number in numbers.items())
    yield from _gexf({"pages": "integer"}, nodes, ((*divmod(pair, 1 << 32), count) for pair, count in weights.items()))


def _quoted(value: object) -> str:
    return quoteattr(_NOT_XML.sub("", str(value)))


def _gexf(attributes: dict[str, str], nodes: Iterable[Node], edges: Iterable[Edge]) -> Chunks:
    declared = "".join(f'<attribute id="{name}" title="{name}" type="{kind}"/>' for name, kind in attributes.items())
    yield (
        '<?xml version="1.0" encoding="UTF-8"?>\n<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        f'<graph defaultedgetype="directed">\n<attributes class="node">{declared}</attributes>\n<nodes>\n'
    ).encode()
    for number, label, values in nodes:
        pairs = zip(attributes, values, strict=True)
        own = "".join(f'<attvalue for="{name}" value={_quoted(value)}/>' for name, value in pairs)
        yield f'<node id="{number}" label={_quoted(label)}><attvalues>{own}</attvalues></node>\n'.encode()
    yield b"</nodes>\n<edges>\n"
    for number, (source, target, weight) in enumerate(edges):
        yield f'<edge id="{number}" source="{source}" target="{target}" weight="{weight}"/>\n'.encode()
    yield b"</edges>\n</graph>\n</gexf>\n"
