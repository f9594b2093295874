"""The sites in a state folder. Each is one file, replaced whole, so a power cut leaves the old one or the new."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from navmcp_edge.core.errors import BadInput, StorageError
from navmcp_edge.core.files import locked, sync, writing_whole
from navmcp_edge.runtime.sites.site import Site, read_site, write_site

SUFFIX = ".site"


class SiteFolder:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "sites"

    def names(self) -> list[str]:
        return sorted(file.stem for file in self.path.glob(f"*{SUFFIX}"))

    def file(self, name: str) -> Path:
        return self.path / f"{name}{SUFFIX}"

    def load(self, name: str) -> Site | None:
        return read_site(self.file(name)) if name in self.names() else None

    def save(self, name: str, site: Site, *, new: bool) -> None:
        """`new` refuses to replace a site of that name."""
        with self._changing():
            if new and self.file(name).exists():
                raise BadInput(f'There is a site called "{name}" already. Choose another name, or forget that one.')
            with writing_whole(self.file(name)) as file:
                write_site(site, file)

    def forget(self, name: str) -> None:
        self.require(name)
        with self._changing():
            self.file(name).unlink()
            sync(self.path)

    def require(self, name: str) -> Path:
        if name not in (names := self.names()):
            raise BadInput(f'There is no site called "{name}" in {self.path}. It has: {", ".join(names) or "none"}.')
        return self.file(name)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            sync(self.path.parent)
            with locked(self.path):
                yield
        except OSError as error:
            raise StorageError(f"{self.path} cannot be written ({error.strerror}). Check the disk.") from None


class SiteKeeper:
    """The site that a process was given, as it was last saved."""

    def __init__(self, state_dir: Path, name: str) -> None:
        self.name, self._folder = name, SiteFolder(state_dir)
        self.saved = self._folder.load(name)

    def save(self, site: Site) -> None:
        self._folder.save(self.name, site, new=self.saved is None)
        self.saved = site
