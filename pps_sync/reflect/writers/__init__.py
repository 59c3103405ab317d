"""Text in; facts, a summary or a crystal out. No writer touches the folder."""
