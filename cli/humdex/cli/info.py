"""`humdex info`: check an index and describe it."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from humdex.cli.index_report import print_description, print_skipped


@click.command()
@click.argument("index_dir", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
@click.option("--skipped", is_flag=True, help="List the files that were skipped, with their causes.")
def command(index_dir: Path, as_json: bool, skipped: bool) -> None:
    """Check the index in INDEX_DIR and describe it."""
    from humdex.indexer.inspection.description import describe_index

    index = describe_index(index_dir)
    if as_json:
        click.echo(json.dumps(asdict(index), indent=2))
        return
    if skipped:
        print_skipped(index)
    compass = "windows of {window_beats} beats every {slide_beats}, cells of {cell_beats:g}, {base_tone} base tone"
    print_description(
        index,
        {
            "soundcompass": compass.format(**index.soundcompass),
            "Encoding": index.encoding or "auto",
            "Built": index.built,
            "Generation": f"{index.generation}, format {index.format_version}",
        },
    )
