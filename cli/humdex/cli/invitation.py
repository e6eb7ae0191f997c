"""What `humdex serve --guests` prints."""

import io
from urllib.parse import urlsplit

import click
import segno

from humdex.server.guests import private_addresses


def invitation(url: str) -> list[str]:
    segno.make_qr(url).terminal(code := io.StringIO(), compact=True)
    # The blocks are the code's light parts, so on a light terminal it would otherwise come out inverted.
    lines = [click.style(row, fg="bright_white", bg="black") for row in code.getvalue().splitlines()]
    lines += [
        f"Guests: {url}",
        "Scan this with a phone on the same network. Its browser will warn of the certificate:",
        'choose "Advanced" or "Show Details", and go on to the page.',
    ]
    if others := [address for address in private_addresses() if address != urlsplit(url).hostname]:
        lines.append(f"If phones cannot reach it, try --guest-host {' or '.join(others)}.")
    return lines
