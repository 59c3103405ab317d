"""Orders candidates from the keyword and vector indices by one score that can be explained."""
