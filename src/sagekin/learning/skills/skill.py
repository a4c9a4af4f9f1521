"""A skill's folder, in the Agent Skills format, and its SKILL.md."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from sagekin.errors import InputError

FILE = "SKILL.md"
MAX_BYTES = 1_000_000
MAX_FRONT_MATTER = 20_000
MAX_DESCRIPTION = 1024
_YES = {"true", "yes", "on", "1"}
_PARTS = re.compile(r"\s*---[ \t]*\r?\n(.*?\n)?---[ \t]*(?:\r?\n|\Z)(.*)", re.S)


@dataclass(frozen=True)
class Skill:
    """`text` is all of SKILL.md. `body` is what follows the front matter, and goes to a model."""

    folder: Path
    name: str
    description: str
    text: str
    body: str
    is_manual: bool = False
    """By `disable-model-invocation`, it is used only when the owner calls it by name."""

    @classmethod
    def read(cls, folder: Path) -> "Skill":
        file = folder / FILE
        if not file.is_file():
            raise InputError(f"{folder} has no {FILE}. `sagekin skill list` shows your skills.")
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        try:
            return cls.parse(folder, file.read_bytes().decode())
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None

    @classmethod
    def parse(cls, folder: Path, text: str) -> "Skill":
        import yaml

        file, parts = folder / FILE, _PARTS.match(text.removeprefix("\ufeff"))
        if not parts or len(parts[1] or "") > MAX_FRONT_MATTER:
            raise InputError(f"{file}:1: It must begin with short front matter between --- lines.")
        try:
            # Every value is read as a string, as the format wants, and no tag builds an object.
            fields = yaml.load(parts[1] or "{}", yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
            mark = getattr(error, "problem_mark", None)
            line = text.count("\n", 0, parts.start(1)) + 1 + (mark.line if mark else 0)
            problem = getattr(error, "problem", None) or "it cannot be read"
            advice = " Put a value that has a colon in quotes." * ("mapping values" in problem)
            raise InputError(
                f"{file}:{line}: The front matter is not YAML: {problem}.{advice}"
            ) from None

        def field(key: str) -> tuple[str, str]:
            value, at = (
                fields.get(key) if isinstance(fields, dict) else None,
                text.find(f"\n{key}:"),
            )
            line = text.count("\n", 0, at + 1) + 1
            if not (isinstance(value, str) and value.strip()):
                raise InputError(f"{file}:{line}: The front matter needs a {key}.")
            if re.search("[\ud800-\udfff]", value):
                raise InputError(f"{file}:{line}: The {key} escapes half of a character.")
            return value.strip(), f"{file}:{line}"

        name, where = field("name")
        check_name(name, f"{where}: ")
        description, where = field("description")
        if len(description) > MAX_DESCRIPTION:
            raise InputError(f"{where}: The description is over {MAX_DESCRIPTION:,} characters.")
        is_manual = str(fields.get("disable-model-invocation")).lower() in _YES
        return cls(folder, name, description, text, parts[2], is_manual)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def with_body(self, body: str) -> "Skill":
        text = self.text[: len(self.text) - len(self.body)] + body
        return replace(self, text=text, body=body)


def check_name(name: str, where: str = "") -> None:
    if len(name) > 64 or not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", name):
        raise InputError(
            f"{where}{name[:80]!r} cannot name a skill. Use up to 64 lowercase letters, digits and "
            "single hyphens."
        )


def first_text(name: str, description: str, body: str) -> str:
    import yaml

    if "---" in description or re.search("[\ud800-\udfff]", description + body):
        raise InputError("A skill is text in UTF-8, and other programs end its description at ---.")
    front = yaml.safe_dump(
        {"name": name, "description": description}, allow_unicode=True, sort_keys=False
    )
    return f"---\n{front}---\n\n{body.strip()}\n"
