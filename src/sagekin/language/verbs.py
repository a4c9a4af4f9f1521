"""The English verbs that ask for a change to a file, or tell two tools apart."""

import re

_FILE = r"[\w/*-]*\.[a-z]\w{0,4}\b"
_PART = r"(?:line|word|row|entry|entrie|item|sentence|column|comment|duplicate)s?\b(?! file|\.\w)"
_ALIKE = r"(?:duplicate|repeat|blank|empty)\w*"
_CLAUSE = re.compile(r"[.!?;]\s+|,\s+|\s+(?:and|then)\s+(?![\w/-]+\.[a-z])|\n", re.I)
_POLITE = re.compile(r"(?:(?:please|and|then|now|also|just|first|finally|\w+ you)\s+)*", re.I)
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)""")
_REMOVE = r"(?:delete|remove|erase|drop|trash|cle?a[rn] out|get rid of|throw away|take out|strip)\b"
_WRITE = r"(?:write|save|store|create|make|put|note|record|list|combine|merge|join|convert|extract)"
# The first that fits a clause, from its start.
_ORDERS = {
    # An edit cannot tell two equal lines apart.
    rf"{_REMOVE} (?:\w+ ){{0,2}}{_ALIKE} (?:{_PART}|from|in)": "write_file",
    rf"{_REMOVE}.*(?:\b{_PART}| from {_FILE})": "edit_file",
    _REMOVE: "delete_file",
    rf"(?:copy|move)\b.*\b(?:{_PART}|(?:from|out of) {_FILE} (?:in)?to {_FILE})": "write_file",
    r"(?:move|rename|archive)\b": "move_file",
    rf"put (?:\S+ ){{0,3}}(?:{_FILE}|files) in(?:to|side)? (?!{_FILE})": "move_file",
    r"(?:copy|duplicate|back ?up)\b|(?:make|keep|create) a (?:back-?up|copy|spare)": "copy_file",
    r"(?:append|add(?! up\b))\b": "append_file",
    r"(?:change|replace|set|update|bump|fix|correct|edit|mark|(?:in|de)crease)\b": "edit_file",
    rf"(?:(?:un)?(?:tick|comment)|(?:check|cross) off|(?:en|dis)able|(?:turn|switch) o(?:n|ff)|swap"
    rf"|insert|raise|lower)\b.*\b(?:in|on|of|into) {_FILE}": "edit_file",
    # "Write a summary of a.txt" wants an answer, so a write must say where it goes.
    rf"{_WRITE}\b.*\b(?:to|into|in|as|named|called) (?:a |the |new |file )*{_FILE}": "write_file",
    rf"(?:create|make) (?:(?!of )\w+ ){{0,2}}(?:files?\b|{_FILE})": "write_file",
    r"(?:sort|overwrite)\b": "write_file",
    r"(?:reverse|shuffle|re(?:order|arrange|format|write)|number|de-?dup\w*|shorten|trim|empty"
    rf"|(?:capital|alphabet)i[sz]e|(?:upp|low)er-?case|keep only)\b.*{_FILE}": "write_file",
}
_MOVED = r"\b(?:move|rename|delete|remove)\s+(?:the\s+)?(?:file\s+)?['\"]?"
_GETS = {"get", "fetch", "fetche", "return", "retrieve", "show", "give", "read", "find", "report"}


def changes_asked(request: str) -> list[str]:
    """A tool for each clause that orders a change to files. With an "if", none is certain."""
    bare, found = _QUOTED.sub(_stand_in, request[:2000]), list[str]()
    for clause in [] if re.search(r"\b(?:if|unless)\b", bare, re.I) else _CLAUSE.split(bare):
        order = _POLITE.sub("", clause.strip(), count=1)
        found += [tool for verbs, tool in _ORDERS.items() if re.match(verbs, order, re.I)][:1]
    return found


def only_moves(request: str, name: str) -> bool:
    """Whether each mention of the file is an order to move or delete it."""
    return len(re.findall(_MOVED + re.escape(name), request, re.I)) >= request.count(name)


def direction(description: str) -> set[str]:
    """A tool's verb, and words such as "on" and "off", which embeddings do not tell apart."""
    said = description.lower().split()
    verb = "get" if said[:1] and said[0].rstrip("s") in _GETS else "".join(said[:1]).rstrip("s")
    return {verb, *{"on", "off", "up", "down", "not", "all"}.intersection(said)}


def _stand_in(quoted: re.Match[str]) -> str:
    """Quoted words give no orders. A quoted name is still a name."""
    return "a.txt" if re.fullmatch(rf".[\w ]*{_FILE}.", quoted[0]) else "that"
