"""A run's folder: its settings, a JSON file for each finished episode, the summary, and the ledger of them all."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.scoring import summarise
from navmcp_edge.bench.sheets import results_sheet, summary_sheet
from navmcp_edge.core.errors import BadInput, StorageError
from navmcp_edge.core.files import locked, writing_whole
from navmcp_edge.core.records import Json
from navmcp_edge.ledger.pictures import PICTURES

SETTINGS, ABOUT, STATE, EPISODES = "settings.json", "run.json", "state", "episodes"
SEEDS = "seeds.json"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def existing(cls, path: Path) -> RunFolder:
        folder = cls(path)
        if not folder.read(SETTINGS) and folder.read(SEEDS):
            raise BadInput(f"{path} holds a run for each seed. Give one of them, such as {path}/seed-N.")
        if not folder.read(SETTINGS):
            raise BadInput(f"{path} holds no run. Give a folder that `navmcp bench run --out` wrote.")
        return folder

    def create(self) -> None:
        try:
            (self.path / EPISODES).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot write to {self.path}: {error.strerror}. Choose another --out.") from None

    def read(self, name: str) -> Json:
        """Empty for a file that is missing or damaged."""
        try:
            found = json.loads((self.path / name).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}
        except OSError as error:
            raise BadInput(f"Cannot read {self.path / name}: {error.strerror}.") from None
        return found if isinstance(found, dict) else {}

    def write(self, name: str, content: Json | bytes) -> None:
        with self._writing():
            self._put(name, content)

    @contextmanager
    def updating(self, name: str) -> Iterator[Json]:
        """Written back unless the block raises. No other shard in this folder writes meanwhile."""
        with self._writing():
            content = self.read(name)
            yield content
            self._put(name, content)

    def record(self, episode_id: str) -> Json:
        return self.read(_record_name(episode_id))

    def keep(self, record: Json) -> None:
        self.write(_record_name(record["id"]), record)

    def records(self) -> dict[str, Json]:
        """The finished ones by id, without any whose episode has been edited since."""
        planned = self.read(ABOUT).get("planned", {})
        found = (self.read(f"{EPISODES}/{file.name}") for file in sorted((self.path / EPISODES).glob("*.json")))
        return {
            record["id"]: record
            for record in found
            if is_finished(record) and planned.get(record["id"], record["fingerprint"]) == record["fingerprint"]
        }

    def picture(self, citation: Json) -> Path:
        """Where it is now, though the folder may have come from another machine."""
        return self.path.joinpath(STATE, PICTURES, *Path(citation["image"]).parts[-2:])

    def sum_up(self, records: Sequence[Json], **remarks: object) -> Json:
        about, settings = self.read(ABOUT), self.read(SETTINGS)
        made_with = {key: about.get(key) for key in ("seed", "models")}
        summary = summarise(records) | {"profile": settings["robot"].get("name", "go2")} | made_with | remarks
        if "differences" in about:
            summary["differences"] = about["differences"]
        self.write("summary.json", summary)
        self.write("summary.csv", summary_sheet(summary))
        self.write("results.csv", results_sheet(records))
        return summary

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with locked(self.path):
                yield
        except OSError as error:
            raise StorageError(f"Cannot write to {self.path}: {error.strerror}. Mend that and run again.") from None

    def _put(self, name: str, content: Json | bytes) -> None:
        with writing_whole(self.path / name) as stream:
            stream.write(content if isinstance(content, bytes) else json.dumps(content).encode())


def is_finished(record: Json) -> bool:
    """Whether a record is complete. A trial on the robot also needs its operator's verdict."""
    return {"id", "fingerprint", "correct", "result"} <= record.keys() and not record.get("awaits_operator")


def needs_playing(episode: Episode, record: Json) -> bool:
    """Whether its record is missing, unfinished, from before an edit, or of a crash in the simulator."""
    if not is_finished(record) or record["fingerprint"] != episode.fingerprint:
        return True
    return episode.scene is not None and record["result"]["status"] == "failed"


def _record_name(episode_id: str) -> str:
    return f"{EPISODES}/{quote(episode_id, safe='')[:240]}.json"
