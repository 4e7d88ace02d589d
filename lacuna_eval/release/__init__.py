"""Opening a release, the named ones, and deletion requests."""
