"""What the built-in tasks count, in the words that are printed beside each number."""

COUNTS = {
    "asked_again": "examples that were asked a second time, for the label alone",
    "label_from_generated_text": "examples whose label was read from a reply, not from likelihoods",
    "calibrated_on_placeholders": "examples calibrated roughly, for lack of enough training rows",
    "without_shots": "examples that a classifier got without the shots asked for",
    "blank_rows": "rows that were left out, since their text is blank",
    "partly_blank_rows": "rows in which the prompt shows a column that is blank",
    "left_out_for_several_labels": "rows that were left out, since they have several labels",
    "echoed": "texts that repeat the prompt, and score 0",
    "only_named": "texts that only name the emotion, and score 0",
    "chunks": "pieces in which transcripts were summarised",
    "chunks_cut_off": "summaries of such pieces that ran out of tokens",
    "sentences_dropped": "sentences of transcripts that the model did not see",
    "transcript_tokens": "tokens of transcripts that the model saw",
    "words_dropped": "words of answers that are not in the text",
    "words_corrected": "words of answers that were one edit from a word of the text",
    "words_ambiguous": "words of answers that occur several times in the text",
    "cues_merged": "cues that overlapped, and became one",
    "cue_role_conflicts": "tokens that were given both as a cue and in one of its roles",
    "punctuation_joined": "punctuation marks that joined the role around them",
}
