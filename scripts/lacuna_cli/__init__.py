"""The `lacuna` command. Subcommands import their work late, so that errors come at once."""

import os

# A thread that spins while it waits takes the core from the very thread that it waits for, as soon
# as any other process is busy. OpenMP reads this when torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
