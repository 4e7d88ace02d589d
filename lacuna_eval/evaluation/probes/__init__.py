"""Running a model for the tests: asking it, ranking decoys, relearning, and caching it all."""
