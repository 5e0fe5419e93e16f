"""The fast path: many requests in one unpadded row, with each shared beginning computed once."""
