"""Choosing a method's settings, on `validation` alone."""
