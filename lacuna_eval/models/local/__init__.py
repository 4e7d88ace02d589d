"""A model in this process: loading, running and saving it."""
