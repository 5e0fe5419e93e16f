"""What the built-in backends and recipes count, in the words printed beside each number."""

COUNTS = {
    "sampled": "examples whose replies can vary, since the temperature was not 0",
    "sent_as_chat": "examples whose plain prompt went through the server's chat template",
    "unspelt": "examples with text that the classifier's tokenizer cannot spell",
    "unknown_tokens": "examples with a prompt that the tokenizer could not spell in full",
    "too_long": "texts that were left out, since they do not fit the model's context",
    "read_in_pieces": "texts that were longer than the context, and read in pieces",
    "names_replaced": "speakers' names that were replaced in transcripts",
    "monologues": "transcripts that mark no speaker",
    "title_lines": "lines before a transcript's first speaker, which were left out",
    "stopped_by_the_budget": "searches that ended early, since their model calls were spent",
    "tries": "label words that were tried",
    "unusable_words": "label words that were passed over, such as those a tokenizer cannot spell",
    "new_prompts": "prompts that the search wrote and tried",
    "repeated_prompt": "written prompts that had been tried before",
    "lost_placeholder": "written prompts that lacked a {column}",
    "empty_rewrite": "rewrites that were blank, and so not used",
    "rewrite_cut_off": "rewrites that ran out of tokens",
    "too_long_to_rewrite": "texts that did not fit the writer's context, and stayed as they were",
    "pairs": "pairs of a better and a worse rewrite that were trained on",
    "rounds_without_pairs": "rounds that were skipped, since no rewrite beat another",
}
