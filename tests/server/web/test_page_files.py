"""Run against an installed wheel, this shows that it holds the page that the browsers' tests saw."""

from pathlib import Path

import httpx

SOURCES = Path(__file__).parents[3] / "server" / "humdex" / "server" / "web" / "page"


def test_every_file_of_the_page_is_served(site):
    with httpx.Client(base_url=site.url, trust_env=False) as http:
        assert http.get("/").content == (SOURCES / "index.html").read_bytes()
        for file in SOURCES.glob("[!.]*"):
            response = http.get(f"/page/{file.name}")
            assert response.content == file.read_bytes()
            assert ("javascript" in response.headers["content-type"]) == (file.suffix == ".js")
