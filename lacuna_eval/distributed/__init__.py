"""Devices, and the processes of a launch."""
