"""Implements the MCP server. Its tools parse arguments, call Memory and format the result."""
