parents: ${provenance.lists}/bench_B_parents.txt
children: ${provenance.lists}/bench_B_candidates.txt
