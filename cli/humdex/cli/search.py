"""`humdex search`: finds the song in a file or in typed notes."""

from pathlib import Path

import click

from humdex.cli.result_table import print_ranking
from humdex.cli.search_options import TEMPO, connect, limit_is_given, options_of, search_options, valid_text
from humdex.client.clip_file import clip_request, read_clip
from humdex.v1.search_pb2 import SearchRequest


@click.command("search")
@click.argument("clip", type=click.Path(allow_dash=True), required=False)
@click.option("--notes", metavar="TEXT", help="A typed tune in place of CLIP.")
@click.option("--bpm", type=TEMPO, metavar="N", help="The tempo of the metronome that the clip follows.")
@search_options
def command(
    clip: str | None,
    notes: str | None,
    bpm: float | None,
    server: str | None,
    index: Path | None,
    tls: bool,
    tls_ca: Path | None,
    method: str,
    one_per_tune: bool | None,
    where: tuple[str, ...],
    folders: tuple[str, ...],
    limit: int,
    as_json: bool,
) -> None:
    """Find the song in a recording, a MIDI file, a score or typed notes.

    CLIP is audio (wav, flac, mp3, ogg, opus, m4a, webm), a MIDI file, a score (.abc, .musicxml, .mxl, .xml), a .pv
    pitch file, or - for standard input.

    \b
    --notes takes any of these, in any key:
      letters        "C C G G A A G", or with octaves and beats "C4 C4 G4:2"
      solfège        "do do sol sol la la sol"
      scale numbers  "1 1 5 5 6 6 5"
      ABC            "K:D DDAA BBA2"
      a contour      "*RURURD": each note goes Up, goes Down or Repeats
    """
    if clip is not None and notes is None:
        request = read_clip(click.open_file(clip, "rb"), "Standard input") if clip == "-" else clip_request(clip)
    elif notes is not None and clip is None:
        request = SearchRequest(notes_text=valid_text(notes))
    else:
        raise click.UsageError('Give either a CLIP or --notes "C C G G A A G".')
    options = options_of(method, limit, where, folders, one_per_tune, as_json)
    options["tempo_bpm"] = bpm
    with connect(server, index, tls, tls_ca) as client:
        print_ranking(client.send(request, **options), as_json=as_json, every_match=limit_is_given())
