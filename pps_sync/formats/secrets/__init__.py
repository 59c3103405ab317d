"""The rules that find secrets in text. Other packages use them through `formats.credentials`."""
