"""What `samemodel audit` says."""
