"""The subcommands. Each imports JAX and pandas only when it runs, so that --help is quick."""
