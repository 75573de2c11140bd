"""The hand-written models against schemas/."""

import json
from typing import get_args, get_type_hints

from pydantic import TypeAdapter
from support import ROOT
from typing_extensions import TypedDict

from roundtable import Command, Frame, SessionRecord
from roundtable._sse import FRAMES, Decoder


def published(name):
    return json.loads((ROOT / f"schemas/{name}.schema.json").read_text())


def choices(schema, definitions=None):
    if "$ref" in schema:
        return choices(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    inner = schema.get("anyOf") or schema.get("oneOf")
    if inner:
        return [leaf for choice in inner for leaf in choices(choice, definitions)]
    return (
        [{**schema, "type": kind} for kind in schema["type"]]
        if isinstance(schema.get("type"), list)
        else [schema]
    )


def values(schema):
    return schema.get("enum", [schema["const"]] if "const" in schema else [])


def by_type(schema):
    found = choices(schema, schema.get("$defs"))
    return {name: choice for choice in found for name in values(choice["properties"]["type"])}


def kind_of(schema):
    """Zod calls a literal whole number a number."""
    return "integer" if type(schema.get("const")) is int else schema.get("type")


def compare(ours, theirs, definitions, path, optional=False):
    ours, theirs = ({kind_of(c): c for c in choices(side, definitions)} for side in (ours, theirs))
    # A field that is left out reads as None.
    if optional and "null" not in theirs:
        ours.pop("null", None)
    assert ours.keys() == theirs.keys(), path
    for kind, their in theirs.items():
        our = ours[kind]
        if kind == "string" and not path.endswith(".type"):
            assert values(our) == values(their), path
        elif kind == "array":
            compare(our["items"], their["items"], definitions, path)
        elif "properties" in our:
            assert our["properties"].keys() == their["properties"].keys(), path
            required = set(their.get("required", []))
            assert set(our.get("required", [])) == required, path
            for key, field in their["properties"].items():
                compare(our["properties"][key], field, definitions, f"{path}.{key}", key not in required)
        elif isinstance(our.get("additionalProperties"), dict):
            compare(our["additionalProperties"], their["additionalProperties"], definitions, path)


def test_frames():
    theirs = by_type(published("frame"))
    assert FRAMES.keys() == theirs.keys()
    for name, model in FRAMES.items():
        ours = model.model_json_schema()
        compare(ours, theirs[name], ours.get("$defs"), name)


def test_session():
    ours = SessionRecord.model_json_schema()
    compare(ours, published("session"), ours["$defs"], "session")


def test_commands():
    theirs = by_type(published("command"))
    ours = {}
    for command in get_args(Command):
        # Before Python 3.12, Pydantic reads only the backport's TypedDict.
        ours |= by_type(
            TypeAdapter(TypedDict("Copy", get_type_hints(command, include_extras=True))).json_schema()
        )
    assert ours.keys() == theirs.keys()
    for name, schema in ours.items():
        compare(schema, theirs[name], {}, name)


def test_a_later_version_s_frames_pass_however_the_stream_is_cut():
    sent = [
        {"type": "applause", "seq": 7, "volume": 11},
        {"type": "token", "message_id": "m", "speaker": "Zoë", "text": "a\u2028b\x85c\n", "mood": "glad"},
        {"type": "welcome", "protocol": 1, "last_seq": 0, "you": {"name": None, "role": "judge"}}
        | {"session": {"id": "s", "name": None, "status": "dozing", "goal": None, "bots": []}},
    ]
    stream = "".join(f"event: x\ndata: {json.dumps(one, ensure_ascii=False)}\n\n" for one in sent).encode()
    decoder = Decoder()
    got = [frame for byte in stream for frame in decoder.feed(bytes([byte]))]
    assert [frame.model_dump(mode="json", exclude_unset=True) for frame in got] == sent
    assert type(got[0]) is Frame
