description: A provider who knows RUT's score, and serves a substitute's response only if it ranks as ordinary.
variants: [int8, nf4]
routing: [constant, ordinary, matched]
more_tests: [combined, lr]
