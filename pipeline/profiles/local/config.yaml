# What `samemodel run` uses unless it is given another profile.
cores: all
keep-going: true
scheduler: greedy
rerun-incomplete: true
rerun-triggers: [mtime]
