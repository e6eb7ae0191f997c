"""Serves an index to other programs, over gRPC and HTTP, and to people through the web page.

Takes an index folder and `Settings`, and gives a running server: start at `serving.private_server`. Everything here is
about sharing one engine among callers: the token, places, time limits, connections, metrics, the log and reloading.
It may import `humdex.api` and the layers below that, but not `library`, `client` or `cli`.
"""
