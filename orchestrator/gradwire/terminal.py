"""Users' names for columns and classes, shown as text."""


def printable(line: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in line)
