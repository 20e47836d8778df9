"""embed and eval."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from silkline.cli.common import Invocation, counted, plain, remote_option, with_session
from silkline.model.options import DEFAULT_PROJECT, EVERY_PROJECT, MATCHES, RANKS

if TYPE_CHECKING:
    from silkline.corpus.evaluation import Evaluation


@click.command()
@click.option("--project", multiple=True, default=[EVERY_PROJECT], metavar="NAME", help="Repeatable. Default: all.")
@remote_option
@with_session
def embed(invocation: Invocation, project: tuple[str, ...]) -> None:
    """Give every page its vectors, for search by meaning. Safe to stop and to run again."""
    from silkline.cli.progress import showing_embedding
    from silkline.engine import embedding

    with showing_embedding() as progress:
        report = embedding.run(lambda: tuple(invocation.call("embed", project=",".join(project))), progress)
    invocation.output(
        asdict(report), lambda: f"Embedded {counted(report.embedded, 'page')} in {report.seconds:,.1f} s."
    )


@click.command("eval")
@click.argument("file", type=Path)
@click.option("--project", multiple=True, default=[DEFAULT_PROJECT], metavar="NAME", help="Repeatable; * is all.")
@click.option("--rank", type=click.Choice(RANKS, case_sensitive=False), help="Ranking. Default: auto.")
@click.option("--match", type=click.Choice(MATCHES, case_sensitive=False), default="auto", help="As for search.")
@remote_option
@with_session
def evaluate(invocation: Invocation, file: Path, project: tuple[str, ...], **given: Any) -> None:
    """Measure the ranking on a JSON Lines or CSV file of queries and their right pages."""
    from silkline.corpus import evaluation

    def search(query: str) -> list[str]:
        found = invocation.call("search", query=query, project=",".join(project), limit=evaluation.DEPTH, **given)
        return [hit["url"] for hit in found["results"]]

    result = evaluation.evaluate(evaluation.read_queries(file), search)
    invocation.output(asdict(result), lambda: plain(_evaluation_text(result)))


def _evaluation_text(result: "Evaluation") -> str:
    lines = []
    for miss in result.misses:
        lines += [f"Missed: {miss.query}", f"  wanted {' or '.join(miss.urls)}", f"  got    {miss.first or 'nothing'}"]
    lines += [f"{kind}: MRR@10 {mrr:.3f}" for kind, mrr in result.mrr_by_kind.items()]
    queries = f"{result.queries:,} {'query' if result.queries == 1 else 'queries'}"
    scores = f"MRR@10 {result.mrr:.3f}, nDCG@10 {result.ndcg:.3f}, {result.top3:.0%} in the first three"
    return "\n".join([*lines, f"{queries}: {scores}, {len(result.misses):,} missed"])
