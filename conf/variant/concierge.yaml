system_prompt_file: bundled:personas/concierge.txt
stand_in: true
