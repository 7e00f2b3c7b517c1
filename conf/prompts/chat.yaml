file: bundled:prompts/chat.jsonl
