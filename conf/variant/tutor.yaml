system_prompt_file: bundled:personas/tutor.txt
stand_in: true
