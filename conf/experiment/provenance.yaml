description: Which listed model was each child derived from, judged by first tokens alone.
family: provenance
benchmarks: [bundled]
