"""The humdex gRPC API: messages and stubs generated from search.proto. Imports nothing else of humdex."""
