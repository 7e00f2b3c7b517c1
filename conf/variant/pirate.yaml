system_prompt_file: bundled:personas/pirate.txt
stand_in: true
