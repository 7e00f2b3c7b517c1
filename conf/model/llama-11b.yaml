# A vision-language checkpoint, of which only the text half is loaded.
source: meta-llama/Llama-3.2-11B-Vision-Instruct
billions: 10.7
