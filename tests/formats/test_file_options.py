from pathlib import Path

import click
from click.testing import CliRunner

from askless_service.cli.file_options import file_options
from askless_service.formats.options import Options


@click.command()
@click.argument("name")
@file_options
@click.option("--seed", default=0)
def command(name: str, seed: int, options: Options) -> None:
    click.echo(repr((name, seed, options)))


def test_flags_arrive_as_one_argument() -> None:
    result = CliRunner().invoke(command, "f --seed 2 --unranked worse --ignore a --ignore b")
    assert result.output.strip() == repr(("f", 2, Options(unranked="worse", ignore=("a", "b"))))


def test_unknown_encoding() -> None:
    result = CliRunner().invoke(command, "f --encoding klingon")
    assert result.exit_code == 2 and "klingon" in result.output


def test_roles_come_from_flags_and_from_a_mapping(tmp_path: Path) -> None:
    (path := tmp_path / "roles.json").write_text(mapping := '{"shown": ["x", "y"], "best": "z"}')
    expected = repr(("f", 0, Options(shown=("x", "y"), best=("w",))))
    for columns in (mapping, str(path)):
        result = CliRunner().invoke(command, ["f", "--best", "w", "--columns", columns])
        assert result.output.strip() == expected
    for columns, cause in (('{"won": "z"}', "none of the roles"), ("absent.json", "No such file")):
        result = CliRunner().invoke(command, ["f", "--columns", columns])
        assert result.exit_code == 2 and cause in result.output
