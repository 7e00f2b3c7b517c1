parents: ${provenance.lists}/bench_A_parents.txt
children: ${provenance.lists}/bench_A_candidates.txt
