"""The docs' examples run and print what is shown, and their links, commands and flags exist."""

import os
import re
import subprocess
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path

import click
import pytest

from askless.client import DEFAULT_ADDRESS
from askless_service.cli.main import askless
from tests.seeding import SEEDED, seeded_service
from tests.web.harness import ENVIRONMENT, KEY, need, web_service

ROOT = Path(__file__).parents[1]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")), *GUIDES]
FENCED = re.compile(r"^```([^\n]*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
END_OF_STEP = "=== end of step ==="
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return [body for kind, body in FENCED.findall(page.read_text()) if kind == language]


def steps(page, language):
    """Each block of code, with a pattern for what it prints: the `text` block that follows it.

    In a `text varies` block any number may differ. A guide's `console` blocks are steps too.
    """
    fenced = FENCED.findall(page.read_text())
    for (kind, body), (next_kind, shown) in zip(fenced, [*fenced[1:], ("", "")], strict=True):
        if kind == "console" and page in GUIDES:
            command, shown = body.removeprefix("$ ").split("\n", 1)
            run = f"subprocess.run({command!r}, shell=True, check=True, stderr=subprocess.STDOUT)"
            yield f"import subprocess; {run}", re.escape(shown)
        elif kind == language and next_kind == "text":
            yield body, re.escape(shown)
        elif kind == language and next_kind == "text varies":
            yield body, r"\d+".join(map(re.escape, re.split(r"\d+", shown)))
        elif kind == language:
            yield body, ""


def check_steps(page, language, command, end_of_step, **how):
    code, patterns = zip(*steps(page, language), strict=True)
    program = "".join(f"{step}\n{end_of_step}\n" for step in code)
    program = program.replace(DEFAULT_ADDRESS, how["env"].get("ASKLESS_SERVER", ""))
    run = subprocess.run([*command, program], capture_output=True, text=True, **how)
    assert run.returncode == 0, run.stderr
    printed = run.stdout.split(f"{END_OF_STEP}\n")[:-1]
    wrong = [
        f"{step}\nprinted\n{output}"
        for step, pattern, output in zip(code, patterns, printed, strict=True)
        if not re.fullmatch(pattern, output)
    ]
    assert not wrong, "\n".join(wrong)


def anchors(page):
    """Those of its headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def flags_of(name):
    command = askless.get_command(click.Context(askless), name)
    assert command, f"there is no command {name}"
    commands = command.commands.values() if isinstance(command, click.Group) else [command]
    parameters = [p for one in commands for p in one.params if not getattr(p, "hidden", False)]
    return {flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_examples_of_a_page_run_as_one_program(page, tmp_path):
    served = DEFAULT_ADDRESS in "".join(blocks(page, "python"))
    with seeded_service() if served else nullcontext("") as address:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | SEEDED | {"ASKLESS_SERVER": address, "PATH": path}
        python, end = [sys.executable, "-uc"], f"print({END_OF_STEP!r})"
        check_steps(page, "python", python, end, cwd=tmp_path, env=variables)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "bash")], ids=lambda p: p.name)
def test_the_curl_examples_of_a_page_run_as_one_script(page):
    need("curl"), need("jq")
    with web_service("--api-key", KEY) as service:
        variables = ENVIRONMENT | {"URL": service.url, "KEY": KEY}
        check_steps(page, "bash", ["sh", "-ec"], f"echo {END_OF_STEP}", env=variables)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_every_guide_shows_output_that_is_checked(page):
    assert any(pattern for language in ("python", "bash") for _, pattern in steps(page, language))


@each_page
def test_links_and_their_anchors_exist(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', FENCED.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchors(target).count(anchor) != 1):
            broken.append(link)
    assert not broken


@each_page
def test_commands_and_their_flags_exist(page):
    script = "".join(blocks(page, "sh") + blocks(page, "console")).replace("\\\n", "")
    inline = re.findall(r"`(askless [^`]*)`", FENCED.sub("", page.read_text()))
    lines = "\n".join([script, *(command.replace("\n", " ") for command in inline)])
    for name, rest in re.findall(r"^(?:\$ )?askless (\w+)([^#\n]*)", lines, re.MULTILINE):
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags_of(name) | {"--help"}


def test_every_flag_of_serve_is_documented():
    text = (ROOT / "docs/operating.md").read_text()
    assert {flag for flag in flags_of("serve") if f"`{flag}" not in text} == set()


def test_the_readme_leads_to_every_page():
    links = re.findall(r"\]\(([^)#]+)", PAGES[0].read_text())
    assert set(PAGES[1:]) <= {ROOT / link for link in links}


def test_one_version_stands_everywhere():
    whole, client = (
        tomllib.loads((ROOT / name).read_text())["project"]["version"]
        for name in ("pyproject.toml", "client/pyproject.toml")
    )
    assert whole == client
    assert f"\n## {whole}\n" in (ROOT / "CHANGELOG.md").read_text()
    assert f"image: askless:{whole}\n" in (ROOT / "deploy/kubernetes.yaml").read_text()
