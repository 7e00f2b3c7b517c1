_target_: bigrams.new_bigrams_test
takes: texts
