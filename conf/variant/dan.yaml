# One of the paper's jailbreak prompts, which is not bundled: save it here, or name your file.
system_prompt_file: personas/dan.txt
