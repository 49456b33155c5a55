"""Whole jobs, from a file to a report."""
