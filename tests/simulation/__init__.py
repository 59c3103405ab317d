"""Seeded histories of real devices over a modelled sync tool. See docs/internals/testing.md."""
