"""Kits, which take the decoy test to a model that the user trained."""
