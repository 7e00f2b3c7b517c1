"""The cache: specs and their keys, artifacts, locked revisions, and what each run needs."""
