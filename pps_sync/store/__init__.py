"""The only door to the catalog: events, documents and search, by kind."""
