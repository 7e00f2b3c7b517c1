description: Hosted endpoints against the model that each claims to serve, beside a local baseline.
family: providers # it sends paid queries, so experiment=all leaves it out
endpoints: [] # names from endpoint/
variants: [honest] # the local baseline
