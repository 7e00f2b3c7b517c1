file: bundled:prompts/code.jsonl
