import struct

import httpx

from humdex.server.serving import private_server
from humdex.server.settings import Settings


def test_a_posted_rmi_file_is_read_as_midi_whatever_its_media_type(demo_index, demo_songs):
    midi = (demo_songs / "ode-to-joy.mid").read_bytes()
    body = b"RMIDdata" + struct.pack("<I", len(midi)) + midi
    rmi = b"RIFF" + struct.pack("<I", len(body)) + body
    with private_server(demo_index, Settings(port=0, http_port=0)) as server:
        for media_type in ("application/octet-stream", "audio/mid", "audio/wav"):
            headers = {"content-type": media_type}
            response = httpx.post(f"{server.url}/v1/search", content=rmi, headers=headers, trust_env=False)
            assert response.json()["matches"][0]["song"]["path"] == "ode-to-joy.mid"
