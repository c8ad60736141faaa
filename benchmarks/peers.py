"""Other toolkits, each installed on first use into a separate virtual environment."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tf_rnnt.runtime.cache import get_cache_directory


@dataclass(frozen=True)
class Peer:
    """A toolkit to compare with, and the specification of its virtual environment."""

    name: str
    python_version: str
    requirements: tuple[str, ...]

    def ensure_installed(self) -> Path:
        """Install the environment if it is missing or outdated, and return its interpreter's path."""
        environment = get_cache_directory() / "peers" / self.name.lower()
        python, marker_file = environment / "bin" / "python", environment / "installed.txt"
        specification = "\n".join([self.python_version, *self.requirements])
        if not marker_file.exists() or marker_file.read_text() != specification:
            if not shutil.which("uv"):
                sys.exit(f"Installing {self.name} needs uv: pip install uv")
            print(f"Installing {self.name} into {environment}", file=sys.stderr)
            _run_uv(
                "venv", "--no-project", "--clear", "--python", _find_python(self.python_version), environment
            )
            _run_uv("pip", "install", "--python", python, *self.requirements)
            marker_file.write_text(specification)
        return python


def _find_python(version: str) -> str:
    """Return pyenv's prefix for `version` if it has one, else `version`. uv cannot discover pyenv's."""
    if shutil.which("pyenv"):
        result = subprocess.run(["pyenv", "prefix", version], capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return result.stdout.strip()
    return version


def _run_uv(*arguments: str | Path) -> None:
    subprocess.run(["uv", "--quiet", *arguments], check=True, stdout=sys.stderr)
