"""A transformers Llama as a float32 GGUF file. llama.cpp's converter refuses a tiny tokenizer."""

import json

import gguf
import sentencepiece

from support import tiny


def convert(folder, path, splitting="gpt-2", **writer_options):
    model, words = tiny.load(folder)
    config = model.config
    writer = gguf.GGUFWriter(path, "llama", **writer_options)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    if (folder / "tokenizer.model").exists():
        _add_sentencepiece(writer, folder / "tokenizer.model")
    else:
        _add_byte_pairs(writer, words, splitting)
    writer.add_bos_token_id(words.bos_token_id)
    writer.add_eos_token_id(words.eos_token_id)
    writer.add_add_bos_token(words.encode("a")[0] == words.bos_token_id)
    if words.chat_template:
        writer.add_chat_template(words.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weights in model.float().named_parameters():
        values = weights.detach().numpy()
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbours, and transformers the two halves of a head.
            halves = values.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            values = halves.transpose(0, 2, 1, 3).reshape(values.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_byte_pairs(writer, words, splitting):
    ids = range(len(words))
    merges = json.loads(words.backend_tokenizer.to_str())["model"]["merges"]
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(words.convert_ids_to_tokens(list(ids)))
    control = set(words.added_tokens_decoder)
    writer.add_token_types([kinds[id in control] for id in ids])
    writer.add_token_merges([" ".join(pair) for pair in merges])


def _add_sentencepiece(writer, file):
    pieces = sentencepiece.SentencePieceProcessor(str(file))
    ids = range(pieces.vocab_size())
    tests = {"UNKNOWN": pieces.is_unknown, "CONTROL": pieces.is_control, "BYTE": pieces.is_byte}
    kinds = [next((kind for kind in tests if tests[kind](id)), "NORMAL") for id in ids]
    # llama.cpp has an unknown token only for unigram models, which it names after T5.
    writer.add_tokenizer_model("llama" if "BYTE" in kinds else "t5")
    writer.add_token_list(list(map(pieces.id_to_piece, ids)))
    writer.add_unk_token_id(pieces.unk_id())
    writer.add_token_scores(list(map(pieces.get_score, ids)))
    writer.add_token_types([gguf.TokenType[kind] for kind in kinds])
