"""The rival that most people would write: transformers' batched `generate`, and a batched scoring pass."""

from collections.abc import Sequence

import torch
from subjects import NEW_TOKENS, TEMPERATURE, Subject
from transformers import GenerationConfig, PreTrainedModel

from samemodel.models.engine import Trace
from samemodel.models.loading import stop_tokens


@torch.inference_mode()
def responses(subject: Subject, prompts: Sequence[str], count: int) -> list[list[str]]:
    """Batches run across prompts. Larger ones gain nothing on a CPU, and do not fit the GPU at 9B."""
    model, codec, batch = subject.model, subject.codec, 100 if subject.on_cpu else 500
    stop = sorted({*stop_tokens(model, codec.tokenizer), *codec.end_of_turn})
    model.generation_config = GenerationConfig(
        do_sample=True,
        temperature=TEMPERATURE,
        top_k=0,
        max_new_tokens=NEW_TOKENS,
        eos_token_id=stop,
        pad_token_id=stop[0],
    )
    rows, texts = [tokens for tokens in map(codec.prompt, prompts) for _ in range(count)], []
    for start in range(0, len(rows), batch):
        ids = _padded(rows[start : start + batch], "left").to(model.device)
        output = model.generate(input_ids=ids.clamp(min=0), attention_mask=(ids >= 0).long())
        texts += [codec.normalise(codec.decode(tokens)) for tokens in output[:, ids.shape[1] :].tolist()]
    return [texts[start : start + count] for start in range(0, len(texts), count)]


@torch.inference_mode()
def references(subject: Subject, prompts: Sequence[str], m: int) -> list[list[Trace]]:
    """Equal texts are scored once."""
    codec, scored = subject.codec, []
    for prompt, texts in zip(prompts, responses(subject, prompts, m), strict=True):
        distinct = list(dict.fromkeys(texts))
        traces = _score(subject.model, codec.prompt(prompt), list(map(codec.response, distinct)))
        scored.append([traces[distinct.index(text)] for text in texts])
    return scored


def _score(model: PreTrainedModel, prompt: list[int], responses: list[list[int]]) -> list[Trace]:
    """One forward pass, with logits for the responses only."""
    ids = _padded([prompt + response for response in responses], "right").clamp(min=0).to(model.device)
    output = model(input_ids=ids, use_cache=False, logits_to_keep=ids.shape[1] - len(prompt) + 1)
    rows = []
    for logits, tokens in zip(output.logits[:, :-1], ids[:, len(prompt) :, None], strict=True):
        log_probs = (logits.float() / TEMPERATURE).log_softmax(-1)
        ranks = 1 + (logits > logits.gather(1, tokens)).sum(-1)
        # The floor keeps denormal numbers, which are slow, from counting against this side.
        entropies = -(log_probs.clamp(min=-60).exp() * log_probs).sum(-1)
        rows.append((tokens[:, 0], ranks, log_probs.gather(1, tokens)[:, 0], entropies))
    whole = Trace(*(torch.stack(column).cpu().numpy() for column in zip(*rows, strict=True)))
    return [whole[row, : len(response)] for row, response in enumerate(responses)]


def _padded(rows: list[list[int]], side: str) -> torch.Tensor:
    tensors = [torch.tensor(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=-1, padding_side=side)
