dataset: bigcode/bigcodebench
split: v0.1.4
column: instruct_prompt
