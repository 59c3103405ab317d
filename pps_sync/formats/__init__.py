"""Converts between the bytes of files and records. No code here touches a disk or a clock."""
