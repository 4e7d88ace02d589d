"""`score` and `validate`, the functions that users call."""
