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
