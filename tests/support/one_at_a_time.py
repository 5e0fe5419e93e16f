"""What transformers answers when it is used plainly, on one prompt at a time."""

import torch


def plain_greedy(model, tokenizer, request):
    ids = tokenizer(request.prompt, return_tensors="pt").input_ids
    [written] = model.generate(
        input_ids=ids,
        attention_mask=torch.ones_like(ids),
        do_sample=False,
        max_new_tokens=request.max_tokens,
    )
    written = written[1 if model.config.is_encoder_decoder else ids.shape[1] :].tolist()
    return tokenizer.decode([token for token in written if token != tokenizer.eos_token_id])


def plain_log_probability(model, tokenizer, request):
    context = tokenizer.encode(request.prompt)
    if model.config.is_encoder_decoder:
        ids = context
        labels = answer = tokenizer.encode(request.continuation.strip(), add_special_tokens=False)
    else:
        ids = tokenizer.encode(request.prompt + request.continuation)
        answer = ids[len(context) :]
        labels = [-100] * len(context) + answer
    return -model(torch.tensor([ids]), labels=torch.tensor([labels])).loss.item() * len(answer)
