"""The Python clients, the metronome and the microphone.

Takes clips and typed notes, and gives the messages of `humdex.v1`. May import only those and `humdex.errors`.
"""

from humdex.client.async_client import AsyncClient
from humdex.client.client import Client
from humdex.client.errors import ClientError, SearchError

__all__ = ["AsyncClient", "Client", "ClientError", "SearchError"]
