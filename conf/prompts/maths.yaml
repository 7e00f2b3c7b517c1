file: bundled:prompts/maths.jsonl
