"""Keeps the indices equal to the folder: scan, plan, reconcile and watch."""
