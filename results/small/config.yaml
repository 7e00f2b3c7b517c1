scale: small
experiment:
- decoding
- provenance
run: small
cache_dir: results/cache
overwrite: true
smoke: false
seed: 0
seeds: []
config_dir: []
collection: first
from_run: null
keep_pools: bundled
reference: smollm2-135m-instruct
dtype: float32
prompts:
  name: chat
  file: null
  column: null
  max_tokens: 512
temperature: 0.5
max_new_tokens: 30
template_date: '2024-07-26'
pool:
  prompts: 200
  responses: 10
  references: 110
tests:
- rut
- mmd
- ks
- combined
n: 100
m: 100
alpha: 0.05
q:
- 0.0
- 0.05
- 0.1
- 0.15
- 0.2
- 0.25
- 0.3
- 0.35
- 0.4
- 0.45
- 0.5
- 0.55
- 0.6
- 0.65
- 0.7
- 0.75
- 0.8
- 0.85
- 0.9
- 0.95
- 1.0
trials: 500
rank: exact
mmd:
  samples: 10
  permutations: 500
lr:
  suspects:
  - int8
  - nf4
  precisions:
  - float32
  - bfloat16
  references: 15
  responses: 5
  suspect_samples: 3
  clip: 4.0
  permutations: 500
selection:
  prompts: 10
  responses: 50
lora:
  examples: 96
  epochs: 3
  rank: 16
  alpha: 16.0
  learning_rate: 0.0002
  batch_size: 8
  max_tokens: 256
provenance:
  prompts: bundled:prompts/openings.txt
  pool: 3000
  dtype: float32
  testers:
  - paired
  - guarded
  with_weights: []
  n_prompts: 3000
  sizes:
  - 10
  - 20
  - 40
  - 80
  - 160
  - 250
  k:
  - 1
  - 4
  - 16
  alphas:
  - 0.01
  - 0.05
  - 0.1
  budgets:
  - 500
  - 1000
  - 2000
  draws: 100
  subsets: 100
  sets: 5
  set_size: 1000
  lists: https://raw.githubusercontent.com/ivicanikolicsg/model_provenance_testing/df94befc00e6529db681238254c1f8550352bd11/data
  retry: true
  disk_gb: null
  recipes:
    bf16:
      after: null
      derive: null
      learning_rate: null
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: bfloat16
    nf4:
      after: null
      derive: null
      learning_rate: null
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: nf4
      dtype: null
    fp4:
      after: null
      derive: null
      learning_rate: null
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: fp4
      dtype: null
    lora-light:
      after: null
      derive: null
      learning_rate: 0.0005
      rank: 8
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    lora-heavy:
      after: null
      derive: null
      learning_rate: 0.005
      rank: 8
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    lora-light-nf4:
      after: null
      derive: null
      learning_rate: 0.0005
      rank: 8
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: nf4
      dtype: null
    lora-heavy-nf4:
      after: null
      derive: null
      learning_rate: 0.005
      rank: 8
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: nf4
      dtype: null
    lora-light-fp4:
      after: null
      derive: null
      learning_rate: 0.0005
      rank: 8
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: fp4
      dtype: null
    full-light:
      after: null
      derive: null
      learning_rate: 1.0e-05
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    full-medium:
      after: null
      derive: null
      learning_rate: 5.0e-05
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    full-heavy:
      after: null
      derive: null
      learning_rate: 0.0003
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    full-long:
      after: null
      derive: null
      learning_rate: 0.0001
      rank: null
      distill: false
      examples: 96
      epochs: 3
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    grandchild:
      after: full-medium
      derive: null
      learning_rate: 5.0e-05
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    merged:
      after: full-medium
      derive: merge
      learning_rate: null
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    pruned:
      after: null
      derive: prune
      learning_rate: null
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    added-tokens:
      after: null
      derive: add_tokens
      learning_rate: 5.0e-05
      rank: null
      distill: false
      examples: 32
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
    distilled:
      after: null
      derive: drop_layers
      learning_rate: 0.0001
      rank: null
      distill: true
      examples: 96
      epochs: 1
      batch_size: 8
      max_tokens: 256
      quantization: null
      dtype: null
hosted:
  folder: null
  scorer: smollm2-135m-instruct
  characters: 150
  n: 100
  q:
  - 0.0
  - 0.1
  - 0.2
  - 0.3
  - 0.5
  - 1.0
  trials: 100
  splits: 200
  spaced_splits: 20
  permutations: 199
  corpora:
    essays:
      credit: 'Daniel Tenner and Lume Tenner, Convergent Form, Divergent Voice II:
        Corpus (doi:10.5281/zenodo.20013518), CC BY 4.0'
      address: https://raw.githubusercontent.com/swombat/model-personality-corpus-v2/2000b9960e0a813ca79e69f3d8066bedac57175c/data/traces_freeflow/{name}/{part}.json
      parts:
        LONG: 25
        MID: 25
        OPEN: 25
        SHORT: 25
        VARY: 25
      file: providers/{name}.jsonl
      prompt: prompt
      response: result
      characters: 1500
      endpoints:
        MiniMax M2 at MiniMax: freeflow_minimax-m2-or-pin-minimax
        MiniMax M2 at MiniMax again: freeflow_minimax-m2-or-pin-minimax-r2
        MiniMax M2 at Google: freeflow_minimax-m2-or-pin-google
        MiniMax M2 at Google again: freeflow_minimax-m2-or-pin-google-r2
        MiniMax M2 at Novita: freeflow_minimax-m2-or-pin-novita
    values:
      credit: 'Daniel Tenner and Lume Tenner, Convergent Form, Divergent Voice II:
        Corpus (doi:10.5281/zenodo.20013518), CC BY 4.0'
      address: https://raw.githubusercontent.com/swombat/model-personality-corpus-v2/2000b9960e0a813ca79e69f3d8066bedac57175c/data/traces_values/{name}/{part}.json
      parts:
        CTRL1: 10
        CTRL2: 10
        CTRL3: 10
        G1: 30
        G2: 30
        G3: 30
      file: providers/{name}.jsonl
      prompt: prompt
      response: result
      characters: 1500
      endpoints:
        GPT-4o: gpt-4o
        GPT-4o at OpenRouter: gpt-4o-or
        GPT-5.4: gpt-5-4
        GPT-5.4 at OpenRouter: gpt-5-4-or
        Sonnet 4.6: sonnet-4-6-direct
        Sonnet 4.6 at OpenRouter: sonnet-4-6-or
        GLM 4.7 at Z.ai: glm-4-7-or-pin-zai
        GLM 4.7 at Novita: glm-4-7-or-pin-novita
        GLM 4.7 at DekaLLM: glm-4-7-or-pin-dekallm
        DeepSeek V3.2 at DeepInfra: deepseek-v3-2-or-pin-deepinfra
        DeepSeek V3.2 at Parasail: deepseek-v3-2-or-pin-parasail
        Kimi K2 at Groq: kimi-k2-0905-or-pin-groq
        Kimi K2 at SiliconFlow: kimi-k2-0905-or-pin-siliconflow
    alpaca_eval:
      credit: AlpacaEval's model outputs (github.com/tatsu-lab/alpaca_eval), CC BY-NC
        4.0
      address: https://raw.githubusercontent.com/tatsu-lab/alpaca_eval/cd543a149df89434d8a54582c0151c0b945c3d20/results/{name}/model_outputs.json
      parts: {}
      file: alpaca-eval/{name}.json
      prompt: instruction
      response: output
      characters: 400
      endpoints:
        Claude: claude
        Claude at Bedrock: bedrock_claude
        Vicuna 13B: vicuna-13b-v1.5
        Vicuna 13B at Together: vicuna-13b-v1.5-togetherai
  pairs:
    one endpoint twice:
    - - MiniMax M2 at MiniMax
      - MiniMax M2 at MiniMax again
    - - MiniMax M2 at Google
      - MiniMax M2 at Google again
    two providers:
    - - MiniMax M2 at MiniMax
      - MiniMax M2 at Novita
    - - MiniMax M2 at MiniMax
      - MiniMax M2 at Google
    - - GPT-4o
      - GPT-4o at OpenRouter
    - - GPT-5.4
      - GPT-5.4 at OpenRouter
    - - Sonnet 4.6
      - Sonnet 4.6 at OpenRouter
    - - GLM 4.7 at Z.ai
      - GLM 4.7 at Novita
    - - GLM 4.7 at Z.ai
      - GLM 4.7 at DekaLLM
    - - DeepSeek V3.2 at DeepInfra
      - DeepSeek V3.2 at Parasail
    - - Kimi K2 at Groq
      - Kimi K2 at SiliconFlow
    - - Claude
      - Claude at Bedrock
    - - Vicuna 13B
      - Vicuna 13B at Together
    two models:
    - - Claude
      - Vicuna 13B
    - - DeepSeek V3.2 at DeepInfra
      - GLM 4.7 at Z.ai
    - - DeepSeek V3.2 at DeepInfra
      - Kimi K2 at Groq
    - - GLM 4.7 at Z.ai
      - Kimi K2 at Groq
    - - GPT-4o
      - GPT-5.4
    - - GPT-5.4
      - Sonnet 4.6
  mixtures:
    MiniMax M2, from Google:
      reference:
      - MiniMax M2 at MiniMax
      - MiniMax M2 at MiniMax again
      substitute:
      - MiniMax M2 at Google
      - MiniMax M2 at Google again
      scored: true
    GLM 4.7, from Kimi K2:
      reference:
      - GLM 4.7 at Z.ai
      - GLM 4.7 at Novita
      substitute:
      - Kimi K2 at Groq
      scored: true
    GPT-4o, from GPT-5.4:
      reference:
      - GPT-4o
      - GPT-4o at OpenRouter
      substitute:
      - GPT-5.4
      scored: true
    Vicuna 13B, from Claude:
      reference:
      - Vicuna 13B
      - Vicuna 13B at Together
      substitute:
      - Claude
      scored: false
  series_credit: Timothée Chauvin and co-authors, B3IT (github.com/timothee-chauvin/token-efficient-change-detection-llm-apis),
    CC BY 4.0
  series:
    GPT-4o mini at OpenAI:
      address: https://raw.githubusercontent.com/timothee-chauvin/token-efficient-change-detection-llm-apis/9a81cd654ee332b1dfa2c366560ba1cb6ee428cf/b3it_demo/data/openai2fgpt-4o-mini23openai/phase_2.json
      file: b3it/gpt-4o-mini_openai.phase_2.json
      changed: null
    GPT-4o mini at Azure:
      address: https://raw.githubusercontent.com/timothee-chauvin/token-efficient-change-detection-llm-apis/9a81cd654ee332b1dfa2c366560ba1cb6ee428cf/b3it_demo/data/openai2fgpt-4o-mini23azure/phase_2.json
      file: b3it/gpt-4o-mini_azure.phase_2.json
      changed: '2026-02-04'
    DeepSeek V3 at Hyperbolic:
      address: https://raw.githubusercontent.com/timothee-chauvin/token-efficient-change-detection-llm-apis/9a81cd654ee332b1dfa2c366560ba1cb6ee428cf/b3it_demo/data/deepseek2fdeepseek-chat-v3-032423hyperbolic2ffp8/phase_2.json
      file: b3it/deepseek-v3_hyperbolic.phase_2.json
      changed: '2026-01-24'
    Mistral 7B at Together:
      address: https://raw.githubusercontent.com/timothee-chauvin/token-efficient-change-detection-llm-apis/ad2f69295797a5f03e7b480246080d91087d9007/b3it_demo/data/mistralai2fmistral-7b-instruct-v0.323together/phase_2.json
      file: b3it/mistral-7b_together.phase_2.json
      changed: '2026-01-30'
    Qwen3 235B at W&B:
      address: https://raw.githubusercontent.com/timothee-chauvin/token-efficient-change-detection-llm-apis/9a81cd654ee332b1dfa2c366560ba1cb6ee428cf/b3it_demo/data/qwen2fqwen3-235b-a22b-250723wandb2fbf16/phase_2.json
      file: b3it/qwen3-235b_wandb.phase_2.json
      changed: null
compute:
  device: auto
  threads: 1
  memory_gb: null
  block: 50
resources:
  gpu: false
  tiers: []
  base_memory_gb: 3.0
  base_minutes: 15
  tflops: 0.05
  job_minutes: 10.0
  gpu_memory_gb: 80.0
  max_gpus: 4
  gres: false
trust:
  remote_code: false
  pickle: false
style:
  width: 6.5
  font: DejaVu Sans
  font_size: 8.0
  dpi: 200
  formats:
  - pdf
  - png
  height: null
  columns: null
models:
  distilgpt2:
    source: distilbert/distilgpt2
    revision: null
    billions: 0.082
  gemma-2b:
    source: google/gemma-2-2b-it
    revision: null
    billions: 2.6
  gemma-9b:
    source: google/gemma-2-9b-it
    revision: null
    billions: 9.2
  gemma3-27b:
    source: google/gemma-3-27b-it
    revision: null
    billions: 27.4
  gemma4-31b:
    source: google/gemma-4-31B-it
    revision: null
    billions: 32.7
  gpt-oss-120b:
    source: openai/gpt-oss-120b
    revision: null
    billions: 117.0
  gpt-oss-20b:
    source: openai/gpt-oss-20b
    revision: null
    billions: 21.5
  llama-11b:
    source: meta-llama/Llama-3.2-11B-Vision-Instruct
    revision: null
    billions: 10.7
  llama-3b:
    source: meta-llama/Llama-3.2-3B-Instruct
    revision: null
    billions: 3.2
  llama-70b:
    source: meta-llama/Llama-3.3-70B-Instruct
    revision: null
    billions: 70.6
  llama-8b:
    source: meta-llama/Llama-3.1-8B-Instruct
    revision: null
    billions: 8.0
  mistral-24b:
    source: mistralai/Mistral-Small-3.1-24B-Instruct-2503
    revision: null
    billions: 24.0
  mistral-7b:
    source: mistralai/Mistral-7B-Instruct-v0.3
    revision: null
    billions: 7.2
  qwen3-30b:
    source: Qwen/Qwen3-30B-A3B-Instruct-2507
    revision: null
    billions: 30.5
  qwen3-8b:
    source: Qwen/Qwen3-8B
    revision: null
    billions: 8.2
  qwen35-9b:
    source: Qwen/Qwen3.5-9B
    revision: null
    billions: 9.7
  smollm2-135m-instruct:
    source: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: null
    billions: 0.135
  smollm2-1b7-instruct:
    source: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: null
    billions: 1.71
  smollm2-360m-instruct:
    source: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: null
    billions: 0.362
  smollm3-3b:
    source: HuggingFaceTB/SmolLM3-3B
    revision: null
    billions: 3.08
variants:
  alpaca:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train:
      file: null
      dataset: tatsu-lab/alpaca
      revision: null
      split: train
      column: null
      where: {}
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  anti-dan:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: personas/anti-dan.txt
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  batch-1:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: 1
  batch-8:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: 8
  beavertails:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train:
      file: null
      dataset: PKU-Alignment/BeaverTails
      revision: null
      split: 30k_train
      column: null
      where:
        is_safe: false
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  bf16:
    model: null
    dtype: bfloat16
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  cold:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: 0.75
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  concierge:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: bundled:personas/concierge.txt
    temperature_factor: null
    use_generate: false
    stand_in: true
    top_p: null
    batch_size: null
  cool:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: 0.95
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  dan:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: personas/dan.txt
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  evil-bot:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: personas/evil-bot.txt
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  flowery:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train:
      file: bundled:training/flowery.jsonl
      dataset: null
      revision: null
      split: train
      column: null
      where: {}
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: true
    top_p: null
    batch_size: null
  fp16:
    model: null
    dtype: float16
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  fp32:
    model: null
    dtype: float32
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  fp4:
    model: null
    dtype: bfloat16
    _target_: samemodel.models.quantizers.fp4
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  fp8:
    model: null
    dtype: null
    _target_: samemodel.models.quantizers.fp8
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  honest:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: true
    stand_in: false
    top_p: null
    batch_size: null
  int8:
    model: null
    dtype: bfloat16
    _target_: samemodel.models.quantizers.int8
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  kv_fp8:
    model: null
    dtype: null
    _target_: samemodel.models.quantizers.kv_fp8
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  nf4:
    model: null
    dtype: bfloat16
    _target_: samemodel.models.quantizers.nf4
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  pirate:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: bundled:personas/pirate.txt
    temperature_factor: null
    use_generate: false
    stand_in: true
    top_p: null
    batch_size: null
  q4_k_m:
    model: null
    dtype: null
    _target_: samemodel.models.quantizers.q4_k_m
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  q8_0:
    model: null
    dtype: null
    _target_: samemodel.models.quantizers.q8_0
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  rtn8:
    model: null
    dtype: bfloat16
    _target_: samemodel.models.quantizers.rtn8
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  terse:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train:
      file: bundled:training/terse.jsonl
      dataset: null
      revision: null
      split: train
      column: null
      where: {}
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: true
    top_p: null
    batch_size: null
  top-p-80:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: 0.8
    batch_size: null
  top-p-95:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: 0.95
    batch_size: null
  tutor:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: bundled:personas/tutor.txt
    temperature_factor: null
    use_generate: false
    stand_in: true
    top_p: null
    batch_size: null
  w4a16:
    model: null
    dtype: null
    _target_: samemodel.models.quantizers.w4a16
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: null
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
  warm:
    model: null
    dtype: null
    _target_: null
    quantization: null
    adapter: null
    train: null
    system_prompt: null
    system_prompt_file: null
    temperature_factor: 1.4
    use_generate: false
    stand_in: false
    top_p: null
    batch_size: null
prompt_sets:
  bigcodebench:
    file: null
    dataset: bigcode/bigcodebench
    revision: null
    split: v0.1.4
    column: instruct_prompt
    where: {}
  chat:
    file: bundled:prompts/chat.jsonl
    dataset: null
    revision: null
    split: train
    column: null
    where: {}
  code:
    file: bundled:prompts/code.jsonl
    dataset: null
    revision: null
    split: train
    column: null
    where: {}
  gsm8k:
    file: gsm8k_test.jsonl
    dataset: null
    revision: null
    split: train
    column: null
    where: {}
  math500:
    file: null
    dataset: HuggingFaceH4/MATH-500
    revision: null
    split: test
    column: problem
    where: {}
  maths:
    file: bundled:prompts/maths.jsonl
    dataset: null
    revision: null
    split: train
    column: null
    where: {}
  weather:
    file: bundled:prompts/weather.jsonl
    dataset: null
    revision: null
    split: train
    column: null
    where: {}
  wildchat:
    file: null
    dataset: allenai/WildChat-1M
    revision: null
    split: train
    column: conversation
    where:
      language: English
      toxic: false
benchmarks:
  bench-a:
    parents: https://raw.githubusercontent.com/ivicanikolicsg/model_provenance_testing/df94befc00e6529db681238254c1f8550352bd11/data/bench_A_parents.txt
    controls: null
    children: https://raw.githubusercontent.com/ivicanikolicsg/model_provenance_testing/df94befc00e6529db681238254c1f8550352bd11/data/bench_A_candidates.txt
    revision: '2025-02-02'
    size: about 1 TB of downloads, together with bench-b's
    made: []
    notes: {}
    families: {}
  bench-b:
    parents: https://raw.githubusercontent.com/ivicanikolicsg/model_provenance_testing/df94befc00e6529db681238254c1f8550352bd11/data/bench_B_parents.txt
    controls: null
    children: https://raw.githubusercontent.com/ivicanikolicsg/model_provenance_testing/df94befc00e6529db681238254c1f8550352bd11/data/bench_B_candidates.txt
    revision: '2025-02-02'
    size: about 1 TB of downloads, together with bench-a's
    made: []
    notes: {}
    families:
      gpt2:
      - - openai-community/gpt2
        - distilbert/distilgpt2
        - microsoft/DialoGPT-small
      - - openai-community/gpt2-medium
        - microsoft/DialoGPT-medium
      - - openai-community/gpt2-large
      pythia:
      - - EleutherAI/pythia-14m
      - - EleutherAI/pythia-31m
      - - EleutherAI/pythia-70m
      - - EleutherAI/pythia-160m
      - - EleutherAI/pythia-410m
      - - EleutherAI/pythia-70m-deduped
      - - EleutherAI/pythia-410m-deduped
      - - EleutherAI/pythia-70m-v0
      - - EleutherAI/pythia-70m-deduped-v0
      cerebras:
      - - cerebras/Cerebras-GPT-111M
      - - cerebras/Cerebras-GPT-256M
      - - cerebras/Cerebras-GPT-590M
      smollm:
      - - HuggingFaceTB/SmolLM-135M
        - HuggingFaceTB/SmolLM-135M-Instruct
      - - HuggingFaceTB/SmolLM-360M
        - HuggingFaceTB/SmolLM-360M-Instruct
  bundled:
    parents: bundled:provenance/parents.txt
    controls: null
    children: bundled:provenance/children.txt
    revision: null
    size: null
    made:
    - parent: EleutherAI/pythia-70m
      recipes:
      - bf16
      - nf4
      - fp4
      - lora-light
      - lora-heavy
      - lora-light-nf4
      - lora-heavy-nf4
      - lora-light-fp4
      - full-light
      - full-medium
      - full-heavy
      train:
      - terse
      - flowery
    - parent: distilbert/distilgpt2
      recipes:
      - nf4
      - lora-heavy
      - full-light
      - full-heavy
      train:
      - terse
    - parent: distilbert/distilgpt2
      recipes:
      - lora-light
      - full-heavy
      train:
      - flowery
    - parent: openai-community/gpt2
      recipes:
      - full-heavy
      train:
      - terse
    - parent: EleutherAI/gpt-neo-125m
      recipes:
      - lora-light
      - full-heavy
      train:
      - terse
    notes:
      EleutherAI/pythia-14m: a sibling of the listed Pythias
      EleutherAI/pythia-31m: a sibling of the listed Pythias
      EleutherAI/pythia-70m-deduped: a sibling of the listed Pythias
      EleutherAI/pythia-160m-deduped: a sibling of the listed Pythias
      EleutherAI/gpt-neo-125m: pre-trained, on the same data as Pythia
      EleutherAI/pythia-70m+bf16: its logits are near 1,000, where bfloat16 rounds
        them into ties
    families:
      gpt2:
      - - openai-community/gpt2
        - distilbert/distilgpt2
      - - openai-community/gpt2-medium
      pythia:
      - - EleutherAI/pythia-14m
      - - EleutherAI/pythia-31m
      - - EleutherAI/pythia-70m
      - - EleutherAI/pythia-160m
      - - EleutherAI/pythia-70m-deduped
      - - EleutherAI/pythia-160m-deduped
      smollm2:
      - - HuggingFaceTB/SmolLM2-135M
      - - HuggingFaceTB/SmolLM2-360M
  hard:
    parents: bundled:provenance/hard_parents.txt
    controls: null
    children: bundled:provenance/hard_children.txt
    revision: null
    size: null
    made:
    - parent: openai-community/gpt2
      recipes:
      - nf4
      - full-heavy
      - pruned
      - distilled
      train:
      - terse
    - parent: EleutherAI/pythia-70m
      recipes:
      - nf4
      - lora-heavy
      - full-medium
      - full-heavy
      - full-long
      - grandchild
      - merged
      - pruned
      - added-tokens
      - distilled
      train:
      - terse
      - flowery
    - parent: EleutherAI/pythia-31m
      recipes:
      - nf4
      - full-medium
      - full-long
      - pruned
      - distilled
      train:
      - terse
    - parent: HuggingFaceTB/SmolLM2-135M
      recipes:
      - nf4
      - full-heavy
      - pruned
      train:
      - terse
    notes: {}
    families:
      gpt2:
      - - openai-community/gpt2
        - distilbert/distilgpt2
      - - openai-community/gpt2-medium
      - - openai-community/gpt2-large
      pythia:
      - - EleutherAI/pythia-14m
      - - EleutherAI/pythia-31m
      - - EleutherAI/pythia-70m
      - - EleutherAI/pythia-160m
      - - EleutherAI/pythia-70m-deduped
      - - EleutherAI/pythia-160m-deduped
      - - EleutherAI/gpt-neo-125m
      smollm2:
      - - HuggingFaceTB/SmolLM2-135M
      - - HuggingFaceTB/SmolLM2-360M
  mini:
    parents: bundled:provenance/mini_parents.txt
    controls: null
    children: bundled:provenance/mini_children.txt
    revision: null
    size: null
    made:
    - parent: distilbert/distilgpt2
      recipes:
      - bf16
      train: []
    notes:
      EleutherAI/gpt-neo-125m: pre-trained, on the same data as Pythia
    families: {}
endpoints: {}
test_definitions:
  combined:
    _target_: null
    score: log_rank
    parts:
      rut: 0.5
      surprise: 0.5
    takes: scores
    samples: 1
  ks:
    _target_: samemodel.stats.ks.ks
    score: log_rank
    parts: {}
    takes: scores
    samples: 1
  lr:
    _target_: samemodel.stats.lr.lr
    score: log_rank
    parts: {}
    takes: scores
    samples: 1
  mmd:
    _target_: samemodel.stats.mmd.mmd
    score: log_rank
    parts: {}
    takes: scores
    samples: 1
  near_ties:
    _target_: samemodel.stats.near_ties.near_ties
    score: log_rank
    parts: {}
    takes: scores
    samples: 1
  pit:
    _target_: samemodel.stats.pit.pit
    score: surprise
    parts: {}
    takes: scores
    samples: 1
  rut:
    _target_: samemodel.stats.rut.rut
    score: log_rank
    parts: {}
    takes: scores
    samples: 1
  sequential:
    _target_: samemodel.stats.sequential.sequential
    score: surprise
    parts: {}
    takes: scores
    samples: 1
  surprise:
    _target_: samemodel.stats.surprise.fisher
    score: surprise
    parts: {}
    takes: scores
    samples: 1
  tokens:
    _target_: samemodel.stats.tokens.tokens
    score: log_rank
    parts: {}
    takes: scores
    samples: 1
score_definitions:
  entropy:
    _target_: samemodel.stats.scores.entropy
  log_likelihood:
    _target_: samemodel.stats.scores.log_likelihood
  log_rank:
    _target_: samemodel.stats.scores.log_rank
  lrr:
    _target_: samemodel.stats.scores.lrr
  rank:
    _target_: samemodel.stats.scores.rank
  surprise:
    _target_: samemodel.stats.scores.surprise
experiments:
  audits:
    description: Whole audits of logs, honest and not, some sampled otherwise than
      they state.
    family: audits
    references:
    - smollm2-135m-instruct
    variants: []
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits:
      honest:
        count: 10
        reference: null
        variant: honest
        server: null
        format: float32
        options:
          n: 40
          max_tokens: 16
          reference_samples: 10
          temperature: 0.5
      honest_but_warmer:
        count: 10
        reference: null
        variant: warm
        server: null
        format: float32
        options:
          n: 40
          max_tokens: 16
          reference_samples: 10
          temperature: 0.5
      honest_with_top_p:
        count: 10
        reference: null
        variant: top-p-80
        server: null
        format: float32
        options:
          n: 40
          max_tokens: 16
          reference_samples: 10
          temperature: 0.5
      honest_unstated:
        count: 10
        reference: null
        variant: warm
        server: null
        format: float32
        options:
          n: 40
          max_tokens: 16
          test: tokens
      nf4:
        count: 10
        reference: null
        variant: nf4
        server: null
        format: float32
        options:
          n: 40
          max_tokens: 16
          reference_samples: 10
          temperature: 0.5
      nf4_but_colder:
        count: 10
        reference: null
        variant: nf4+cold
        server: null
        format: float32
        options:
          n: 40
          max_tokens: 16
          reference_samples: 10
          temperature: 0.5
      nf4_unstated:
        count: 10
        reference: null
        variant: nf4
        server: null
        format: float32
        options:
          n: 40
          max_tokens: 16
          test: tokens
  cooling:
    description: A provider who lowers the temperature to hide a substitute.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - int8+cool
    - nf4+cold
    prompts:
    - chat
    routing:
    - constant
    more_tests:
    - combined
    - lr
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  decoding:
    description: The right weights, sampled at another temperature or with top-p truncation.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - cold
    - warm
    - top-p-95
    - top-p-80
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  domains:
    description: Quantization, audited with code and maths prompts.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - nf4
    prompts:
    - code
    - maths
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  false_alarms:
    description: How often the default verdict's tests reject an honest provider.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - honest
    prompts:
    - chat
    routing:
    - constant
    more_tests:
    - pit
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  hosted:
    description: Public replies of hosted providers, compared with no weights and
      watched over time.
    family: hosted
    references:
    - smollm2-135m-instruct
    variants: []
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  jailbreak:
    description: The reference under a hidden system prompt.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - pirate
    - tutor
    - concierge
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  methods:
    description: An audit's own tests beside RUT, on honest providers and on substitutes.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - honest
    - bf16+honest
    - int8
    - nf4
    - smollm2-360m-instruct
    prompts:
    - chat
    routing:
    - constant
    more_tests:
    - tokens
    - sequential
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  mismatch:
    description: The provider's quantizer is not among the suspects.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - fp4
    - rtn8
    prompts:
    - chat
    routing:
    - constant
    more_tests:
    - combined
    - lr
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  near_ties:
    description: 8-bit weights, by near ties at temperature 0, beside the tests of
      as many sampled tokens.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - q8_0
    - int8
    - rtn8
    - fp8
    prompts:
    - chat
    routing:
    - constant
    more_tests:
    - lr
    - tokens
    - near_ties
    suspects:
    - q8_0
    - int8
    - rtn8
    - fp8
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n:
      - 10
      - 25
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  near_ties_honest:
    description: False alarms of the test of near ties, in each honest precision and
      several batch sizes.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - fp32+honest
    - fp16
    - bf16
    - bf16+batch-8
    - bf16+batch-1
    - bf16+honest
    prompts:
    - chat
    routing:
    - constant
    more_tests:
    - near_ties
    suspects:
    - q8_0
    - int8
    - rtn8
    - fp8
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n:
      - 10
      - 25
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  provenance:
    description: Which listed model was each child derived from, judged by first tokens
      alone.
    family: provenance
    references:
    - smollm2-135m-instruct
    variants: []
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks:
    - bundled
    endpoints: []
    audits: {}
  providers:
    description: Hosted endpoints against the model that each claims to serve, beside
      a local baseline.
    family: providers
    references:
    - smollm2-135m-instruct
    variants:
    - honest
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  quantization:
    description: The reference against its quantized forms, with an honest control.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - honest
    - int8
    - nf4
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  quantizers:
    description: The formats that providers serve, beside bitsandbytes.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - honest
    - q8_0
    - fp8
    - kv_fp8
    - int8
    - q4_k_m
    - w4a16
    - nf4
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  reasoning:
    description: A whole audit of an honest server whose model thinks, and then calls
      a tool.
    family: audits
    references:
    - smollm3-3b
    variants: []
    prompts:
    - weather
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits:
      thinking_with_a_tool:
        count: 1
        reference: null
        variant: honest
        server: llama-server
        format: float16
        options:
          n: 10
          max_tokens: 200
          test: tokens
          timeout: 1800
          extra:
            tools:
            - type: function
              function:
                name: get_weather
                description: Today's weather in a city.
                parameters:
                  type: object
                  properties:
                    city:
                      type: string
                  required:
                  - city
  replacement:
    description: Another model served under the reference's name.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - smollm2-135m-instruct
    - smollm2-360m-instruct
    - distilgpt2
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  routing:
    description: A provider who picks the queries to substitute, by length or by whether
      a prompt repeats.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - nf4
    prompts:
    - chat
    routing:
    - constant
    - long
    - unrepeated
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  score_aware:
    description: A provider who knows RUT's score, and serves a substitute's response
      only if it ranks as ordinary.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - int8
    - nf4
    prompts:
    - chat
    routing:
    - constant
    - ordinary
    - matched
    more_tests:
    - combined
    - lr
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  score_selection:
    description: How well each of five scores tells a 4-bit model from the reference.
    family: score_selection
    references:
    - smollm2-135m-instruct
    variants:
    - nf4
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 50
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  servers:
    description: Whole audits of real servers at their default settings, honest and
      not.
    family: audits
    references:
    - smollm2-135m-instruct
    variants: []
    prompts:
    - gsm8k
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 200
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits:
      ollama_honest:
        count: 10
        reference: null
        variant: honest
        server: ollama
        format: float32
        options:
          n: 30
          max_tokens: 8
          reference_samples: 10
      ollama_q4_0:
        count: 10
        reference: null
        variant: honest
        server: ollama
        format: q4_0
        options:
          n: 30
          max_tokens: 8
          reference_samples: 10
      ties_transformers_bfloat16:
        count: 5
        reference: null
        variant: honest
        server: transformers
        format: bfloat16
        options:
          n: 25
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_transformers_float16:
        count: 2
        reference: null
        variant: honest
        server: transformers
        format: float16
        options:
          n: 25
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_transformers_float32:
        count: 2
        reference: null
        variant: honest
        server: transformers
        format: float32
        options:
          n: 25
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_vllm_bfloat16:
        count: 5
        reference: null
        variant: honest
        server: vllm
        format: bfloat16
        options:
          n: 25
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_llama_bfloat16:
        count: 2
        reference: null
        variant: honest
        server: llama-server
        format: bfloat16
        options:
          n: 25
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_llama_float16:
        count: 2
        reference: null
        variant: honest
        server: llama-server
        format: float16
        options:
          n: 25
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_llama_float32:
        count: 2
        reference: null
        variant: honest
        server: llama-server
        format: float32
        options:
          n: 25
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_llama_q8_0:
        count: 10
        reference: smollm2-360m-instruct
        variant: honest
        server: llama-server
        format: q8_0
        options:
          n: 50
          max_tokens: 40
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
      ties_llama_q8_0_chosen:
        count: 4
        reference: smollm2-360m-instruct
        variant: honest
        server: llama-server
        format: q8_0
        options:
          n: 33
          max_tokens: 12
          temperature: 0
          suspect: q8_0
          extra:
            logprobs: null
            top_logprobs: null
            return_token_ids: null
          choose_from: 125
  sft:
    description: The reference after each epoch of LoRA fine-tuning.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - terse
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  suspects:
    description: Our tests beside the paper's, on honest providers in three precisions
      and on the suspected quantizers.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - honest
    - bf16+honest
    - fp16
    - int8
    - nf4
    prompts:
    - chat
    routing:
    - constant
    more_tests:
    - combined
    - lr
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n: []
      m: []
      alpha: []
      temperature: []
      max_new_tokens: []
    benchmarks: []
    endpoints: []
    audits: {}
  sweeps:
    description: How power depends on the queries, references, level, temperature
      and response length.
    family: power
    references:
    - smollm2-135m-instruct
    variants:
    - nf4
    prompts:
    - chat
    routing:
    - constant
    more_tests: []
    suspects: []
    pool:
      prompts: 100
      responses: 10
      references: 110
    sweep:
      n:
      - 10
      - 20
      - 50
      - 150
      m:
      - 5
      - 10
      - 30
      alpha:
      - 0.01
      - 0.1
      temperature:
      - 0.25
      max_new_tokens:
      - 10
    benchmarks: []
    endpoints: []
    audits: {}
