"""The page's microphone against gRPC: python -m bench.web.through_page INDEX_DIR QUERIES_TSV [--every N]

Each recording is played, in real time, as Chromium's microphone, and the page decides when to stop. gRPC is given the
whole file. Neither is given a tempo, and both rank as many songs as the page shows.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from bench.humming.recordings import rank_in, recordings_command, samples_of
from bench.web.browser import launch_chromium
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.client import Client
from humdex.demo.generated_hum import wav_bytes
from humdex.evaluation.measures import Accuracy, rank_of
from humdex.evaluation.queries import read_queries
from humdex.server.serving import private_server
from humdex.server.settings import Settings

MATCHES_SHOWN = 5
LONGEST_TAKE_MS = 90_000


def hum_into(page: Page) -> tuple[list[str], float]:
    """The songs that the page shows, and the seconds from pressing its button to seeing them."""
    began = time.perf_counter()
    page.click("#record")
    page.wait_for_selector("#stage[data-state=listening]")
    page.wait_for_selector("#stage[data-state=idle]", timeout=LONGEST_TAKE_MS)
    seconds = time.perf_counter() - began
    return page.locator(".match:visible").evaluate_all("cards => cards.map((card) => card.dataset.path)"), seconds


@recordings_command
def main(index_dir: Path, queries_tsv: Path, every: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        private_server(index_dir, Settings(port=0, http_port=0)) as server,
        Client(server.address) as client,
        sync_playwright() as playwright,
    ):
        microphone = Path(folder, "microphone.wav")
        page = launch_chromium(playwright, microphone).new_page(permissions=["microphone"])
        page.goto(f"{server.url}/")
        rows = []
        print(f"{'query':20}  gRPC  page  clip s  page s")
        for query in read_queries(queries_tsv)[::every]:
            samples = samples_of(query)
            microphone.write_bytes(wav_bytes(samples, SAMPLE_RATE_HZ))
            paths, page_seconds = hum_into(page)
            grpc_rank = rank_in(client.search(query.clip, limit=MATCHES_SHOWN), query)
            rows.append((grpc_rank, rank_of(paths, query.answers), len(samples) / SAMPLE_RATE_HZ, page_seconds))
            print("{:20} {:5} {:5} {:7.1f} {:7.1f}".format(query.name, *rows[-1]), flush=True)

    grpc_ranks, page_ranks, clips_seconds, pages_seconds = zip(*rows, strict=True)
    for name, ranks, seconds in (("gRPC", grpc_ranks, clips_seconds), ("page", page_ranks, pages_seconds)):
        accuracy = Accuracy.of(ranks)
        print(f"{name}: top-1 {accuracy.top1:.2f}, top-5 {accuracy.top5:.2f}, median {median(seconds):.1f} s")


if __name__ == "__main__":
    main()
