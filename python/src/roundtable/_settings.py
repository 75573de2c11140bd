"""The settings file that a server of our own is given."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ._door import as_json
from ._errors import Refusal
from ._options import EngineOptions

# They are for the operator's own server. A second one must not fire them again.
LEFT_OUT = {"triggers"}


def amended_settings(options: EngineOptions) -> str | None:
    """Writes a copy of the settings, if they need changes, and gives its path."""
    usual = (name for name in ("roundtable.yaml", "roundtable.yml") if Path(name).exists())
    file = options.get("config") or next(usual, None)
    servers = options.get("mcp_servers")
    try:
        entries = entries_of(yaml.compose(Path(file).read_bytes()) if file else None)
        if not servers and not LEFT_OUT & entries.keys():
            return None
        kept = {key: node for key, node in entries.items() if key not in LEFT_OUT}
        if servers:
            kept["mcp_servers"] = mapping(entries_of(kept.get("mcp_servers")) | entries_of(node_of(servers)))
        # Beside the original, since its paths are relative to it. Only its owner can read it.
        folder = Path(file or ".").parent.absolute()
        with tempfile.NamedTemporaryFile(
            dir=folder, prefix=".roundtable-", suffix=".yaml", delete=False
        ) as copy:
            yaml.serialize(mapping(kept), copy, encoding="utf-8")
        return copy.name
    except (OSError, yaml.YAMLError) as error:
        raise Refusal("invalid_request", f"The settings cannot be passed on: {error}") from None


# Nodes and not values, so that what YAML 1.1 would misread, such as `no`, is written back as it stood.
def entries_of(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return {key.value: value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def mapping(entries: Mapping[str, yaml.Node]) -> yaml.Node:
    return yaml.MappingNode("tag:yaml.org,2002:map", [(node_of(key), node) for key, node in entries.items()])


def node_of(value: Any) -> yaml.Node:
    node = yaml.compose(as_json(value))
    assert node
    return node
