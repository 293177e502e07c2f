"""The docs' examples run, and their links, commands and flags exist."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from askless.client import DEFAULT_ADDRESS
from askless_service.cli.main import askless
from tests.seeding import SEEDED, seeded_service

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def flags_of(name):
    command = askless.get_command(click.Context(askless), name)
    assert command, f"there is no command {name}"
    commands = command.commands.values() if isinstance(command, click.Group) else [command]
    parameters = [parameter for one in commands for parameter in one.params]
    return {flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_examples_of_a_page_run_as_one_program(page, tmp_path):
    with seeded_service() as address:
        program = "\n".join(blocks(page, "python")).replace(DEFAULT_ADDRESS, address)
        run = subprocess.run(
            [sys.executable, "-c", program],
            cwd=tmp_path,
            env=os.environ | SEEDED,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    for name, rest in re.findall(
        r"^askless (\w+)([^#\n]*)", "".join(blocks(page, "sh")), re.MULTILINE
    ):
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags_of(name) | {"--help"}


def test_every_flag_of_serve_is_documented():
    text = (ROOT / "docs/operating.md").read_text()
    assert {flag for flag in flags_of("serve") if f"`{flag}" not in text} == set()
