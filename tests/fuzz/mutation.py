"""Seeded damage to valid input: the kinds that break parsers."""

import random
import re

NUMBERS = [b"0", b"-1", b"1e999", b"nan", b"0.5", b"4294967296", b"9" * 30, b"9" * 5000]
SYNTAX = [
    *(bytes([byte]) for byte in b"\0\xff\x80\n\r\t \"',;|:=#*&!-[]{}\\"),
    *(b"null", b"true", b"[]", b"{}", b'""', b"\xef\xbb\xbf", b"\xff" * 9 + b"\1"),
    *(b"&a [*a]", b"&a {b: *a}", b"<<", b"!!set", b"!!int", b"!!binary", b"2027-13-45", b"~x"),
]


def damaged(content, draws: random.Random):
    for _ in range(draws.choice([1, 1, 1, 2, 4])):
        content = _damaged_once(content, draws)
    return content


def _damaged_once(content, draws):
    words = list(re.finditer(rb"[\w.]+", content))
    if words and draws.random() < 0.5:
        start, end = draws.choice(words).span()
    else:
        start = draws.randrange(len(content) + 1)
        end = start + draws.choice([0, 1, 1, 2, 8, 64, len(content)])
    span = content[start:end]
    replacements = [
        b"",
        draws.choice(NUMBERS),
        draws.choice(SYNTAX),
        draws.choice(SYNTAX) * 3000,
        draws.choice(words)[0] if words else b"",
        draws.randbytes(len(span)),
        bytes(byte ^ 1 << draws.randrange(8) for byte in span),
        span[:64] * draws.choice([2, 3000]),
    ]
    return content[:start] + draws.choice(replacements) + content[end:]
