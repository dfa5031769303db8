"""The grammar of --where: comparisons, joined by and, or, not and brackets. It is never run."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

from lidartools.core.errors import UsageError

SIGNS = ("==", "!=", "<=", ">=", "<", ">")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[=!<>]=|[^\s()\[\]<>=!'"&|]+|\S""")
_MARKS = "()[]<>=!&|'\""
_DEEPEST = 50


class Comparison(NamedTuple):
    name: str
    #: A name in quotes is a column's own, never one that we derive, such as `range`.
    quoted: bool
    #: Which number of a vector, as in `normal[2]`.
    part: str | None
    sign: str
    value: str


class Combination(NamedTuple):
    word: Literal["and", "or", "not"]
    members: tuple[Condition, ...]


Condition = Comparison | Combination


def parse(text: str) -> Condition:
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, deque(_TOKEN.findall(text))
        self._depth = 0

    def whole(self) -> Condition:
        condition = self._any()
        if self._tokens:
            raise self._expected("`and`, `or` or the end")
        return condition

    def _any(self) -> Condition:
        return self._joined("or", self._all)

    def _all(self) -> Condition:
        return self._joined("and", self._single)

    def _joined(self, word: Literal["and", "or"], member: Callable[[], Condition]) -> Condition:
        members = [member()]
        while self._take(word):
            members.append(member())
        return Combination(word, tuple(members)) if members[1:] else members[0]

    def _single(self) -> Condition:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise UsageError(f"--where is limited to {_DEEPEST} levels of brackets and `not`")
        condition: Condition
        if self._take("not"):
            condition = Combination("not", (self._single(),))
        elif self._take("("):
            condition = self._any()
            self._close(")")
        else:
            condition = self._comparison()
        self._depth -= 1
        return condition

    def _comparison(self) -> Comparison:
        quoted = bool(self._tokens) and self._tokens[0][0] in "'\""
        name, part = self._word("a column"), None
        if self._take("["):
            part = self._word("a position")
            self._close("]")
        if not self._tokens or self._tokens[0] not in SIGNS:
            raise self._expected(f"one of {' '.join(SIGNS)}")
        sign = self._tokens.popleft()
        return Comparison(name, quoted, part, sign, self._word("a number or a class"))

    def _word(self, what: str) -> str:
        if not self._tokens or self._tokens[0] in (*_MARKS, *SIGNS, "and", "or", "not"):
            raise self._expected(what)
        word = self._tokens.popleft()
        return word[1:-1] if word[0] in "'\"" else word

    def _take(self, token: str) -> bool:
        found = bool(self._tokens) and self._tokens[0].lower() == token
        if found:
            self._tokens.popleft()
        return found

    def _close(self, bracket: str) -> None:
        if not self._take(bracket):
            raise self._expected(bracket)

    def _expected(self, what: str) -> UsageError:
        found = f"`{self._tokens[0]}`" if self._tokens else "the end"
        return UsageError(
            f"--where {self._text!r}: expected {what}, and found {found}. Write it in quotes, as "
            "in --where 'intensity>10 and (label==road or not z<2)'."
        )
