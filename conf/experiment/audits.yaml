description: Whole audits of logs, honest and not, some sampled otherwise than they state.
family: audits
audits:
  honest: {count: 10, options: &stated {n: 40, max_tokens: 16, reference_samples: 10, temperature: 0.5}}
  honest_but_warmer: {count: 10, variant: warm, options: *stated}
  honest_with_top_p: {count: 10, variant: top-p-80, options: *stated}
  honest_unstated: {count: 10, variant: warm, options: &unstated {n: 40, max_tokens: 16, test: tokens}}
  nf4: {count: 10, variant: nf4, options: *stated}
  nf4_but_colder: {count: 10, variant: nf4+cold, options: *stated}
  nf4_unstated: {count: 10, variant: nf4, options: *unstated}
