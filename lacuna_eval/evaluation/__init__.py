"""The tests, the run that puts a model through them, and the verdict."""
