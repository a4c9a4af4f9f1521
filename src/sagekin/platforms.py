"""The machines on which sagekin cannot run, and what their owners can do."""

import sys

OLDEST, NEWEST = (3, 11), (3, 14)
_POSIX_MODULES = {"fcntl", "termios", "pwd", "grp"}
NOT_POSIX = (
    "sagekin needs the file locks and sockets of Linux or macOS, so it cannot run on Windows "
    "itself. Install it inside WSL: run `wsl --install`, and then follow the README there."
)


def lacks_posix(error: "ImportError | None" = None) -> bool:
    return sys.platform == "win32" or bool(error and error.name in _POSIX_MODULES)


def _obstacle() -> str:
    """To installing it. Any Python 3 must be able to run this."""
    import platform

    if lacks_posix():
        return NOT_POSIX
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        return "sagekin needs Python 3.11 to 3.14. Install one, and try: make PYTHON=python3.14"
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        return (
            "The pinned versions of ONNX Runtime and cryptography are not built for Intel Macs. "
            "With Python 3.11 to 3.13, `pip install --prefer-binary .` takes older ones that are."
        )
    return ""


if __name__ == "__main__":
    sys.exit(_obstacle() or None)
