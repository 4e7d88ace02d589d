"""The `lacuna` command. Subcommands import their work late, so that errors come at once."""

import os

# By default a waiting thread spins a hundred times as long, on a core that a busy machine needs for
# the very thread that it waits for. OpenMP reads this when torch is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
