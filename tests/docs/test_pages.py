"""Run each page of the manual in one Python session, and in a folder that holds only examples/.

- A `python` block is run.
- A `toml` block is loaded as a sweep's settings, or with a `noise` as a fit's device. A first line
  such as `# mine.toml` saves it under that name.
- Each line of an `sh` block is run, with two ranks for `mpirun`. Of a script in benchmarks/ or
  remake/ only the imports run, and of `make` a dry run. `pip` is left to .ci/run.
- A `text` block is output, and is skipped.
- The commands, flags, targets and files that the prose names must exist.

pages.toml shrinks the presets and the training, and holds what a page takes for granted, such as
a lab file. Keep each page to some seconds there. This command runs the tutorials at their real
size, and leaves their pictures in build/pages:

    make test ARGS="tests/docs -k tutorials --full-size --basetemp build/pages"
"""

import ast
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import matplotlib
import pytest
import typer

from majofast.cli.main import app, main
from majofast.fitting import Device
from majofast.sweep import PRESETS, SweepConfig

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]
SETUPS = tomllib.loads(Path(__file__).with_name("pages.toml").read_text())
SMALLER = SETUPS.pop("smaller")
BLOCK = re.compile(r"^ *```(\S*).*\n((?:.*\n)*?) *```$", re.MULTILINE)
PATH = re.compile(r"(?<![\w/])(?:benchmarks|docs|examples|remake|tests|\.ci)/[\w./-]*")
MPIRUN = shutil.which("mpirun", path=Path(sys.executable).parent) or "mpirun"
# What the Makefile and .ci/check-wheel do, and what prepares a shell
INSTALLING = re.compile(r"(\w+=('.*'|\S+) )?pip install |\. \.venv/|export ")


class Reader:
    """Does what a page says, in the current folder and one Python session."""

    def __init__(self, page, smaller):
        self.page, self.smaller, self.names = page, smaller, {"__name__": "__main__"}

    def follow(self, text):
        for language, code in BLOCK.findall(text):
            if language != "text" and not language.startswith("{"):  # output, or Sphinx's
                print(code)
                {"python": self.python, "sh": self.shell, "toml": self.settings}[language](code)

    def python(self, code):
        exec(compile(code, self.page, "exec"), self.names)

    def settings(self, code):
        path = Path(named[1] if (named := re.match(r"# (\S+\.toml)", code)) else "settings.toml")
        path.write_text(code)
        (Device if "lever_arm =" in code and "noise =" in code else SweepConfig).from_toml(path)

    def shell(self, code):
        for line in code.replace("\\\n", "").splitlines():
            if not INSTALLING.match(line):
                self.command(shlex.split(line, comments=True))

    def command(self, words):
        match words:
            case []:
                pass
            case ["majofast", command, *rest]:
                flags = self.smaller.get("flags", {}).get(command, "").split()
                with pytest.raises(SystemExit) as leaving:
                    main([command, *rest, *flags])
                assert not leaving.value.code, words
            case ["python", "-m", "majofast.sweep", *rest]:
                self.command(["majofast", "sweep", *rest])
            case ["mpirun", "-n", _, "python", "-m", module, *rest]:
                program = (
                    "import runpy, majofast.sweep;"
                    f"majofast.sweep.PRESETS.update({PRESETS!r});"
                    f"runpy.run_module({module!r}, run_name='__main__')"
                )
                launch = [MPIRUN, "-n", "2", sys.executable, "-c", program]
                subprocess.run([*launch, *rest], check=True, timeout=300, stdin=subprocess.DEVNULL)
            case ["python", script, *_] if script.startswith(("benchmarks/", "remake/")):
                load_imports(ROOT / script)
            case ["python", script]:
                runpy.run_path(script, run_name="__main__")
            case ["make", *rest]:
                subprocess.run(["make", "--dry-run", *rest], cwd=ROOT, check=True)
            case _:
                pytest.fail(f"{self.page} has a command that this test cannot run: {words}")


def load_imports(script):
    """Such a script takes minutes or hours, so only what it imports is tried."""
    tree = ast.parse(script.read_text())
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(script.parent)
        exec(compile(ast.Module(imports, []), script, "exec"), {})


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_blocks_run(page, tmp_path, monkeypatch, pytestconfig):
    setup, text = SETUPS.get(page, {}), (ROOT / page).read_text()
    smaller = {} if pytestconfig.getoption("--full-size") else SMALLER
    for old, new in (setup.get("replace", {}) | smaller.get("replace", {})).items():
        text = text.replace(old, new)
    for name, changes in smaller.get("presets", {}).items():
        monkeypatch.setitem(PRESETS, name, PRESETS[name] | changes)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")

    reader = Reader(page, smaller)
    reader.python(f"ROOT = {str(ROOT)!r}\n{setup.get('before', '')}")
    reader.follow(text)


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_files_in_the_prose_exist(page):
    commands = typer.main.get_command(app).commands
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for span in re.findall(r"`([^`]+)`", BLOCK.sub("", (ROOT / page).read_text())):
        if found := re.search(r"(?:^|\d |N )majofast ([a-z]+)", span):
            flags = {flag for option in commands[found[1]].params for flag in option.opts}
            assert set(re.findall(r" (--?[a-z][\w-]*)", span[found.end() :])) <= flags, span
        if found := re.match(r"make (\w+)", span):
            assert found[1] in targets, span
        for path in PATH.findall(span):
            assert (ROOT / path).exists(), span
