file: bundled:prompts/weather.jsonl
