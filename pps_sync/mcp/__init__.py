"""The MCP server. Its tools parse, call Memory and format; they decide nothing."""
