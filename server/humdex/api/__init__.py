"""The edge at which the API's messages become queries, and results become messages.

Takes and gives the messages of `humdex.v1`. May import those, `humdex.search` and what it may.
"""
