"""What each view is sent. Text from memories travels as strings, never as markup."""
