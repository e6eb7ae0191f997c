"""`humdex eval`: accuracy and latency on labelled queries."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from humdex.cli.terminal_text import inert
from humdex.client.calls import with_options
from humdex.client.clip_file import clip_request
from humdex.evaluation.outcome_table import holds_only_outcomes, write_outcomes
from humdex.evaluation.queries import LabelledQuery, read_queries
from humdex.evaluation.run import CONFIDENT, Summary, all_songs, ask_all, match_answers
from humdex.library import Library
from humdex.search.limits import QueryLimits
from humdex.search.methods.registry import METHOD_NAMES
from humdex.v1.search_pb2 import SearchRequest


@click.command("eval", context_settings={"show_default": True})
@click.argument("index_dir", type=click.Path(path_type=Path))
@click.argument("queries_tsv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--method", type=click.Choice(METHOD_NAMES), default=METHOD_NAMES[0], help="The search method.")
@click.option(
    "--depth", type=click.IntRange(10, QueryLimits.matches), default=20, metavar="N", help="Places to look at."
)
@click.option("--every", type=click.IntRange(min=1), default=1, metavar="N", help="Ask only every Nth query.")
@click.option(
    "--per-query",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Write each query's rank, first match and time to this .csv or .tsv file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON, and nothing else.")
def command(
    index_dir: Path, queries_tsv: Path, method: str, depth: int, every: int, per_query: Path | None, as_json: bool
) -> None:
    """Measure accuracy and speed on clips whose songs you know.

    QUERIES_TSV is a table with the columns query (the clip's path, from the table's folder) and answers (paths in the
    collection, separated by |; empty if it lacks the song), and optionally bpm and singer.
    """
    queries = read_queries(queries_tsv)[::every]
    if per_query and not per_query.parent.is_dir():
        raise click.BadParameter(f"There is no folder {inert(per_query.parent)}.", param_hint="--per-query")
    if per_query and not holds_only_outcomes(per_query):
        raise click.BadParameter(
            f"That would overwrite {inert(per_query)}. Choose a new name.", param_hint="--per-query"
        )

    def request_of(query: LabelledQuery) -> SearchRequest:
        return with_options(clip_request(query.clip), {"tempo_bpm": query.tempo_bpm, "method": method, "limit": depth})

    library = Library(index_dir, on_notice=_warn)
    queries, unknown = match_answers(queries, all_songs(library))
    if unknown:
        _warn(
            f"Warning: {len(unknown):,} of the answers name no song in this index, such as {unknown[0]!r}. "
            "Give each as its path from the folder that was indexed."
        )
    asked = ask_all(library, queries, request_of)
    with click.progressbar(asked, len(queries), "Searching", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        outcomes = list(bar)
    for cause, count in Counter(outcome.refusal for outcome in outcomes if outcome.refusal).most_common(3):
        _warn(f"Refused {count:,}: {cause}")
    summary = Summary.of(outcomes)
    click.echo(json.dumps({"method": method, **asdict(summary)}, indent=2) if as_json else _table(summary, depth))
    if per_query:
        write_outcomes(per_query, outcomes)


def _warn(message: str) -> None:
    click.echo(inert(message), err=True)


def _table(summary: Summary, depth: int) -> str:
    accuracy = summary.accuracy
    unanswerable = summary.queries - (accuracy.queries if accuracy else 0)
    rows = {"Queries": f"{summary.queries:,} ({summary.refused:,} refused, {unanswerable:,} with no answer given)"}
    if accuracy:
        shares = {"Top 1": accuracy.top1, "Top 5": accuracy.top5, "Top 10": accuracy.top10, "MRR": accuracy.mrr}
        rows |= {name: f"{share:.3f}" for name, share in shares.items()}
        if accuracy.mean_rank:
            rows["Mean rank"] = f"{accuracy.mean_rank:.2f}, leaving out {accuracy.not_found:,} not in the top {depth}"
    rows["Confident"] = (
        f"{summary.confident:,} at {CONFIDENT:.0%} or more, {summary.confident_and_wrong:,} of them wrong"
    )
    if summary.p50_ms is not None:
        rows["Latency"] = f"p50 {summary.p50_ms:.1f} ms, p99 {summary.p99_ms:.1f} ms"
    return "\n".join(f"{name:10} {value}" for name, value in rows.items())
