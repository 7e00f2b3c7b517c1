# One child of each kind, to show the method in a minute or two.
parents: bundled:provenance/mini_parents.txt
children: bundled:provenance/mini_children.txt
notes:
  EleutherAI/gpt-neo-125m: pre-trained, on the same data as Pythia
made:
  - {parent: distilbert/distilgpt2, recipes: [bf16]}
