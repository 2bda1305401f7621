"""What a mapping tells its user: the summary, the report and the files."""
