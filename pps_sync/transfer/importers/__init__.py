"""`pps import`: a source is read whole into a stage, and only then written to the folder."""
