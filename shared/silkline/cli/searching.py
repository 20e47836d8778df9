"""search and status."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from silkline.cli.common import Invocation, counted, dotted, plain, project_option, remote_option, say, with_session
from silkline.cli.unread import unread_lines
from silkline.model.options import DEFAULT_PROJECT, MATCHES, RANKS, SORTS
from silkline.model.results import Factor, SearchResults, Span, pieces

if TYPE_CHECKING:
    from silkline.engine.status import Status

_SHOWN_VALUES = 20


def _filters(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    filters = {name.strip().lower(): value for name, _, value in (text.partition("=") for text in given)}
    if not all(filters) or not all(filters.values()):
        raise click.BadParameter("write it like product=mail")
    if len(filters) < len(given):
        raise click.BadParameter("give one value for each facet, or put `tag:a OR tag:b` in the query")
    return filters or None


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1, required=True)
@click.option("--project", multiple=True, default=[DEFAULT_PROJECT], metavar="NAME", help="Repeatable; * is all.")
@click.option("--rank", type=click.Choice(RANKS, case_sensitive=False), help="Ranking. Default: auto.")
@click.option(
    "--match",
    type=click.Choice(MATCHES, case_sensitive=False),
    default="auto",
    help="auto wants all words, or any if no page has them all.",
)
@click.option("--limit", type=int, metavar="N", help="Results to show. Default: 10.")
@click.option("--offset", type=int, default=0, metavar="N", help="Results to skip.")
@click.option(
    "--sort", type=click.Choice(SORTS, case_sensitive=False), default="relevance", help="Order of the results."
)
@click.option("--prefer-lang", metavar="CODE", help="Of a page's translations, show the one in this language.")
@click.option(
    "--filter",
    "filters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_filters,
    help="Only pages with this value of a facet. Repeatable.",
)
@click.option("--facets", is_flag=True, help="Count the results by site, language, type and the project's facets.")
@click.option("--explain", is_flag=True, help="Show why each page scored as it did.")
@remote_option
@with_session
def search(invocation: Invocation, query: tuple[str, ...], project: tuple[str, ...], **given: Any) -> None:
    """Search the index. Quote a query that has -word in it."""
    for mistake in (word for word in query[1:] if word.startswith("--") and " " not in word):
        raise click.NoSuchOption(mistake)
    for name in ("prefer_lang", "filters"):
        if given[name] is None:  # which a stack of an earlier release would refuse
            del given[name]
    found = invocation.call("search", query=" ".join(query), project=",".join(project), **given)
    invocation.output(found, lambda: _results_text(dotted(found), given["offset"]))
    if not found["total"] and project == (DEFAULT_PROJECT,):
        filled = [own["name"] for own in invocation.call("project_list") if own["documents"]]
        if others := [name for name in filled if name != DEFAULT_PROJECT]:
            state = "Only the default project was searched" if others != filled else "The default project is empty"
            say(f"{state}. Name another with --project: {', '.join(others[:10])}")


def _results_text(found: SearchResults, offset: int) -> str:
    lines = [plain(notice) for notice in getattr(found, "notices", ())]
    lines += [f"Did you mean: {plain(found.suggestion)}"] if found.suggestion else []
    if not found.total:
        return "\n".join([f"No page matches {plain(found.query)!r}.", *lines])
    if found.relaxed:
        lines.append("No page has all the words. These have some of them.\n")
    for number, hit in enumerate(found.results, offset + 1):
        standing = "pinned" if getattr(hit, "pinned", False) else f"{hit.score:.4g}"
        lines.append(f"{number}. {_marked(hit.title, hit.title_marks) or plain(hit.url)}  ({standing})")
        lines.append(f"   {click.style(plain(hit.url), fg='green')}")
        lines.append(f"   {_marked(hit.snippet, hit.snippet_marks)}")
        lines += [*_factors(hit.explanation or [], 1), ""]
    for name, values in vars(found.facets).items() if found.facets else ():
        shown = [f"{item.value} ({item.count:,})" for item in values[:_SHOWN_VALUES]]
        shown += [f"and {len(values) - _SHOWN_VALUES:,} more, which --json lists"] if values[_SHOWN_VALUES:] else []
        lines.append(plain(f"{name}: {', '.join(shown)}"))
    return "\n".join([*lines, f"{counted(found.total, 'result')} in {found.took_ms:.1f} ms"])


def _factors(factors: list[Factor], depth: int) -> Iterator[str]:
    for factor in factors:
        yield plain(f"{'   ' * depth}{factor.value:8.4g}  {factor.name}")
        yield from _factors(factor.details, depth + 2)


def _marked(text: str, marks: list[Span]) -> str:
    return "".join(
        click.style(plain(piece), bold=True) if marked else plain(piece) for piece, marked in pieces(text, marks)
    )


@click.command()
@project_option
@remote_option
@with_session
def status(invocation: Invocation, project: str) -> None:
    """Show what is indexed, what is waiting and who is working."""
    found = invocation.call("status", project=project)
    invocation.output(found, lambda: plain(_status_text(dotted(found))))


def _cluster_lines(status: "Status") -> list[str]:
    if not (cluster := getattr(status, "opensearch", None)):
        return []
    place = f"in OpenSearch, as {cluster.index}" if status.backend == "opensearch" else "embedded"
    lines = [f"Index: {place}" + (f", and moving to {status.moving_to}" if status.moving_to else "")]
    if cluster.waiting:
        why = f", since {cluster.problem}" if cluster.problem else ""
        lines.append(f"  {counted(cluster.waiting, 'change')} yet to reach OpenSearch{why}")
    lines += [
        f"  {own.count:,} × refused by OpenSearch ({own.reason}), such as {own.example}" for own in cluster.refused
    ]
    return lines + ["  The cluster has no k-NN plugin, so meaning only orders the pages that words find"] * (
        cluster.knn is False
    )


def _status_text(status: "Status") -> str:
    lines = [f"Project {status.project}: {counted(status.documents, 'document')}, {status.pending:,} pending"]
    # A stack that runs an earlier release sends none of these.
    if problem := getattr(status, "set_aside", None):
        lines.append(f"Set aside, since {problem}")
    if left := getattr(status, "upgrading", 0):
        lines.append(f"Upgrading the index: {counted(left, 'page')} to go, while `serve`, `run` or `worker` runs")
    lines += _cluster_lines(status)
    if left := getattr(status, "unembedded", 0):
        advice = status.embedding_problem or "`silkline embed` does them now, and `serve`, `run` or `worker` meanwhile"
        lines.append(f"Unembedded: {counted(left, 'page')}, found by words alone; {advice}")
    lines += [f"Held: {hold.message}" for hold in getattr(status, "holds", ())]
    lines += [f"Source: {url}" for url in status.sources[:10]]
    if len(status.sources) > 10:
        lines.append(f"and {len(status.sources) - 10:,} more sources")
    if crawl := status.crawl:
        state = "ended by its page budget" if crawl.capped else crawl.state
        lines.append(
            f"Latest crawl: {state}, {crawl.fetched:,} fetched, {crawl.skipped:,} skipped, {crawl.failed:,} failed"
        )
        lines += [f"  Waiting {waiting}"] if (waiting := getattr(crawl, "waiting", None)) else []
    unread = getattr(status.crawl, "unread", ())
    failures = (failure for failure in status.failures if all(failure.reason != own.reason for own in unread))
    lines += [f"  {failure.count:,} × {failure.reason}, such as {failure.example}" for failure in failures]
    lines += unread_lines(unread)
    if status.dead_letters:
        lines.append(
            f"{counted(status.dead_letters, 'dead letter')}: `silkline retry --remote` fetches their URLs again"
        )
    if unsent := getattr(status, "unsent_resets", 0):  # a stack of an earlier release does not say
        lines.append(f"{counted(unsent, 'password reset')} not mailed: an admin's account page says why")
    lines.append(f"Workers: {len(status.workers)}")
    lines += [
        f"  {w.machine}, process {w.pid}: {counted(w.pages, 'page')}, {w.pages_per_second:g} a second"
        for w in status.workers
    ]
    return "\n".join(lines)
