"""Builds the data for each view. Text from memories is sent as strings, never as markup."""
