"""Times humdex: each feature through each interface, a server under load, indexing, and a peer."""
