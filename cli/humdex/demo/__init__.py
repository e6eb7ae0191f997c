"""The bundled tunes, and hums generated from them.

Takes a folder, and fills it with songs and clips. May import any package but `humdex.cli` and `humdex.evaluation`.
"""
