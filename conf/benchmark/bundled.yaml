# Small real models, their real children, and children that the pipeline makes.
parents: bundled:provenance/parents.txt
children: bundled:provenance/children.txt
notes:
  EleutherAI/pythia-14m: a sibling of the listed Pythias
  EleutherAI/pythia-31m: a sibling of the listed Pythias
  EleutherAI/pythia-70m-deduped: a sibling of the listed Pythias
  EleutherAI/pythia-160m-deduped: a sibling of the listed Pythias
  EleutherAI/gpt-neo-125m: pre-trained, on the same data as Pythia
  EleutherAI/pythia-70m+bf16: its logits are near 1,000, where bfloat16 rounds them into ties
families: # siblings trained apart; the models of an inner list are related by descent
  gpt2: [[openai-community/gpt2, distilbert/distilgpt2], [openai-community/gpt2-medium]] # the guard was tuned here
  pythia: [[EleutherAI/pythia-14m], [EleutherAI/pythia-31m], [EleutherAI/pythia-70m], [EleutherAI/pythia-160m],
           [EleutherAI/pythia-70m-deduped], [EleutherAI/pythia-160m-deduped]]
  smollm2: [[HuggingFaceTB/SmolLM2-135M], [HuggingFaceTB/SmolLM2-360M]]
made:
  - parent: EleutherAI/pythia-70m
    recipes: [bf16, nf4, fp4, lora-light, lora-heavy, lora-light-nf4, lora-heavy-nf4, lora-light-fp4,
              full-light, full-medium, full-heavy]
    train: [terse, flowery]
  - {parent: distilbert/distilgpt2, recipes: [nf4, lora-heavy, full-light, full-heavy], train: [terse]}
  - {parent: distilbert/distilgpt2, recipes: [lora-light, full-heavy], train: [flowery]}
  - {parent: openai-community/gpt2, recipes: [full-heavy], train: [terse]}
  # This parent is not listed, so the right verdict on its children is none.
  - {parent: EleutherAI/gpt-neo-125m, recipes: [lora-light, full-heavy], train: [terse]}
