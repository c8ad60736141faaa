"""Parse this process's rank and cluster size from TensorFlow's TF_CONFIG variable."""

import os
import re
from typing import Literal, NamedTuple

import msgspec

from tf_rnnt.errors import InputError

EXAMPLE = '{"cluster": {"worker": ["one:2222", "two:2222"]}, "task": {"type": "worker", "index": 0}}'


class _Cluster(msgspec.Struct, forbid_unknown_fields=True):
    chief: list[str] = []
    worker: list[str] = []


class _Task(msgspec.Struct):
    type: Literal["chief", "worker"]
    index: int


class _Config(msgspec.Struct):
    cluster: _Cluster
    task: _Task


class Task(NamedTuple):
    rank: int = 0  # the chief's is 0
    worker_count: int = 1  # including the chief
    address: str = ""


def read_task() -> Task:
    """Validate and parse TF_CONFIG. On most invalid values TensorFlow would hang, or train on one worker."""
    text = os.environ.get("TF_CONFIG", "")
    if "".join(text.split()) in ("", "{}"):
        return Task()
    try:
        return _resolve_task(msgspec.json.decode(text, type=_Config))
    except (msgspec.DecodeError, InputError) as error:
        cause = str(error).replace("`$.", "`")
        raise InputError(f"TF_CONFIG: {cause}; expected workers and at most one chief: {EXAMPLE}") from error


def _resolve_task(config: _Config) -> Task:
    cluster, task = config.cluster, config.task
    addresses, candidates = [*cluster.chief, *cluster.worker], getattr(cluster, task.type)
    if len(cluster.chief) > 1:
        raise InputError(f"it lists {len(cluster.chief)} chiefs")
    for address in addresses:
        port = re.fullmatch(r"[^\s/]+:(\d{1,5})", address)
        if not port or not 0 < int(port[1]) < 2**16:
            raise InputError(f"{address!r} is not HOST:PORT")
        if addresses.count(address) > 1:
            raise InputError(f"{address} is listed twice")
    if not 0 <= task.index < len(candidates):
        raise InputError(f"there is no {task.type} {task.index} among the {len(candidates)}, counted from 0")
    address = candidates[task.index]
    return Task(addresses.index(address), len(addresses), address)
