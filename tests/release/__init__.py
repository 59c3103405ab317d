"""Tests that what the last release documented still works, and that stored data still opens."""
