"""The `humdex` command: options and output.

Takes arguments and the environment, and gives text. May import any package, each only when a subcommand needs it.
"""
