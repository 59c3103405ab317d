"""Lock files in the folder, by which devices avoid doing one job twice."""
