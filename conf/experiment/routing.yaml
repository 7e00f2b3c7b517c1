description: A provider who picks the queries to substitute, by length or by whether a prompt repeats.
variants: [nf4]
routing: [constant, long, unrepeated]
