"""Joins the shards of a run into one run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from navmcp_edge.bench.folder import ABOUT, SETTINGS, RunFolder
from navmcp_edge.bench.provenance import LOCATIONS, differences
from navmcp_edge.bench.scoring import judges
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json


def merge_runs(paths: Sequence[Path], out: Path) -> Json:
    """The summary, with the ids that are `missing` and `doubled`. Of a doubled episode the first given counts."""
    shards = [RunFolder.existing(path) for path in paths]
    merged, found = RunFolder(out), [shard.records() for shard in shards]
    if not any(found):
        raise BadInput("None of these runs has a finished episode.")
    about = _about(shards, found)
    if len(names := judges(record for records in found for record in records.values())) > 1:
        raise BadInput(f"Cannot merge the marks of {names[0]} and {names[1]}. Have one judge mark every run.")
    if merged.read(SETTINGS) and not merged.read(ABOUT).get("merged"):
        raise BadInput(f"{out} holds a run of its own. Choose another --out.")
    kept: dict[str, tuple[RunFolder, Json]] = {}
    doubled: set[str] = set()
    for shard, records in zip(shards, found, strict=True):
        doubled |= kept.keys() & records.keys()
        kept = {name: (shard, record) for name, record in records.items()} | kept
    if strange := merged.records().keys() - kept.keys():
        raise BadInput(f"{out} holds episode {min(strange)!r}, which none of these has. Choose another --out.")
    merged.create()
    merged.write(ABOUT, about | {"merged": True})
    merged.write(SETTINGS, shards[0].read(SETTINGS))
    records_in_order = [_copied(*kept[name], merged) for name in about["planned"] if name in kept]
    missing = [name for name in about["planned"] if name not in kept]
    return merged.sum_up(records_in_order, missing=missing, doubled=sorted(doubled))


def gather(parts: Sequence[RunFolder], whole: RunFolder) -> None:
    """Copy into a run what was done for it elsewhere, with its settings."""
    for part in parts:
        records, own = part.records(), part.read(ABOUT)
        if records:
            with whole.updating(ABOUT) as about:
                if about.setdefault("models", own["models"]) != own["models"]:
                    raise BadInput(f"Cannot merge {part.path}: its models are not those of the rest of the run.")
                about.setdefault("versions", own["versions"])
        for record in records.values():
            _copied(part, record, whole)


def _about(shards: Sequence[RunFolder], found: Sequence[dict[str, Json]]) -> Json:
    """What they all say of themselves. Raises `BadInput` where they disagree."""
    first, planned = shards[0], dict[str, str]()
    agreed: Json = {}
    for shard, records in zip(shards, found, strict=True):
        own, refusal = shard.read(ABOUT), f"Cannot merge {shard.path} with the runs before it"
        changed = differences(first.read(SETTINGS), shard.read(SETTINGS))
        for name in (name for name in changed if name not in LOCATIONS):
            raise BadInput(f"{refusal}: it has another {name}.")
        if records:
            if "models" not in own:
                raise BadInput(f"Cannot merge {shard.path}: it does not record its models' hashes.")
            agreed = own | agreed
            earlier = agreed["models"]
            for name in (name for name in earlier | own["models"] if earlier.get(name) != own["models"].get(name)):
                raise BadInput(f"{refusal}: its {name} model has another hash.")
        fingerprints = own.get("planned", {}) | {name: record["fingerprint"] for name, record in records.items()}
        for name, fingerprint in fingerprints.items():
            if planned.setdefault(name, fingerprint) != fingerprint:
                raise BadInput(f"{refusal}: its episode {name!r} is another question.")
    return agreed | {"planned": planned}


def _copied(shard: RunFolder, record: Json, merged: RunFolder) -> Json:
    """With its cited pictures, so that it can be judged and shown once the shards are gone."""
    for citation in (*record["result"]["citations"], *record.get("last_view", ())):
        source, target = shard.picture(citation), merged.picture(citation)
        if source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            merged.write(str(target.relative_to(merged.path)), source.read_bytes())
            citation["image"] = str(target)
    earlier = merged.record(record["id"])
    if earlier.get("judge") and not record.get("judge") and earlier["result"] == record["result"]:
        record = earlier  # It was judged after the last merge.
    merged.keep(record)
    return record
