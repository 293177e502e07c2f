from collections.abc import Callable
from pathlib import Path

import pytest

from askless.v1.ballot_pb2 import Alternative
from askless.v1.poll_pb2 import Attribute
from askless_service.formats.errors import FileError
from askless_service.formats.reading import read_alternatives

Save = Callable[[str], Path]

TABLE = """\
ID,Name,price,colour,zip,site
a,Oak,"$1,200.50",Brown,01234,https://example.com/a
b,Steel,-99,brown ,56789,
c,Pine,n/a,Grey,56789,
"""
JSON = """{"alternatives": [
  {"id": "a", "name": "Oak", "price": 1200.5, "colour": "Brown", "zip": "01234",
   "site": "https://example.com/a"},
  {"id": "b", "label": null, "name": "Steel", "price": -99, "colour": "Brown", "zip": "56789"},
  {"id": "c", "name": "Pine", "price": null, "colour": "Grey", "zip": "56789"}
]}"""


@pytest.mark.parametrize("text", [TABLE, "Chairs\n\n" + TABLE + "Total,,5,,,\n", JSON])
def test_columns_are_inferred(save: Save, text: str) -> None:
    file = read_alternatives(save(text))
    assert file.attributes == [
        Attribute(name="price", min=-99, max=1200.5),
        Attribute(name="colour", categories=["Brown", "Grey"]),
        Attribute(name="zip", categories=["01234", "56789"]),
    ]
    assert file.alternatives[0] == Alternative(
        id="a",
        label="Oak",
        numbers={"price": 1200.5},
        categories={"colour": "Brown", "zip": "01234"},
        metadata={"site": "https://example.com/a"},
    )
    assert not file.alternatives[2].numbers


@pytest.mark.parametrize("text", ["name\nAnn\nAnn \nBo\n", '["Ann", "Ann", "Bo"]'])
def test_names_alone(save: Save, text: str) -> None:
    file = read_alternatives(save(text))
    assert [alternative.id for alternative in file.alternatives] == ["Ann", "Ann (2)", "Bo"]
    assert not file.attributes


def test_json_may_sort_its_own_fields(save: Save) -> None:
    file = read_alternatives(save('[{"id": 1, "categories": {"floor": "2"}, "tags": ["x"]}]'))
    expected = Alternative(id="1", categories={"floor": "2"}, metadata={"tags": '["x"]'})
    assert file.alternatives == [expected]


def test_texts_that_never_repeat_are_metadata(save: Save) -> None:
    rows = "".join(f"{number},motto {number}\n" for number in range(10))
    file = read_alternatives(save("id,motto\n" + rows))
    assert not file.attributes and file.alternatives[3].metadata == {"motto": "motto 3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,size\na,1\nb,2\nc,big\n", "line 4: 'size' of 'c' .*'big' is not a number"),
        ('id,size\na,"1,200"\n', "line 2: .*--decimal"),
        ("id,size\na,1\na,2\n", "line 3: the id 'a' is used twice"),
        ("id,size\na,1\n,2\n", "line 3: alternative 2 has no 'id'"),
        ("id,size,Size\na,1,2\n", "line 1: two columns"),
        ("fruit,size\nfig,1\n", "'id' or 'name'"),
        ('[\n{"id": "a",}]', "line 2: not JSON"),
        (r'[{"id": "a", "\ud800": 1}]', "dat: the escape .ud800"),
        ("[]", "no alternatives"),
    ],
)
def test_errors(save: Save, text: str, message: str) -> None:
    with pytest.raises(FileError, match=message):
        read_alternatives(save(text))
