"""The command-line programs: thin layers over the Python API."""
