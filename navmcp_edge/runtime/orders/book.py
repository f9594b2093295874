"""The standing orders and their runs, in one file of the state folder. Any process may use it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field, NaiveDatetime, ValidationError

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput, StorageError, first_problem
from navmcp_edge.core.files import locked, writing_whole
from navmcp_edge.core.text import check_encodable
from navmcp_edge.runtime.orders.schedule import as_cron, next_due, split_order

MAX_ORDERS = 50
KEPT_RUNS = 200
MAX_EXPECTED = 200
EARLIEST = datetime(2026, 1, 1)
"""A clock that shows less has not been set."""


class Order(BaseModel):
    number: int
    when: str
    cron: str
    question: str
    expect: str | None = None
    due: NaiveDatetime | None = None
    """None until the clock has been set."""


class Run(BaseModel):
    order: int
    question: str
    due: NaiveDatetime
    outcome: str
    """A mission's status; or `missed`, `skipped`, or `begun` if it has no result."""
    reason: str = ""
    mission: str | None = None
    answer: str | None = None


class Orders(BaseModel):
    format: int = Field(1, le=1)
    last_number: int = 0
    orders: list[Order] = []
    runs: list[Run] = []

    def note(self, run: Run) -> None:
        """A later word on the same run replaces the earlier."""
        self.runs = [*(old for old in self.runs if (old.order, old.due) != (run.order, run.due)), run][-KEPT_RUNS:]


class OrderBook:
    """Every call blocks on the disk."""

    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "orders" / "orders.json"

    def read(self) -> Orders:
        try:
            return Orders.model_validate_json(self._file.read_text("utf-8-sig", "replace"))
        except FileNotFoundError:
            return Orders()
        except OSError as error:
            raise StorageError(f"Cannot read {self._file}: {error.strerror}.") from None
        except ValidationError as error:
            raise BadInput(f"{self._file} is damaged, or from a newer release. {first_problem(error)}") from None

    def add(self, text: str, expect: str | None, now: datetime) -> Order:
        check_encodable(f"{text}{expect}", "order")
        when, question = split_order(text)
        cron, read = as_cron(when), understand(question)
        if not read.understood:
            raise BadInput(
                f'"{question[:80]}" is not understood, so it could never be answered. See `navmcp ask --dry-run`.'
            )
        if expect is not None and (read.is_patrol or not 0 < len(expect.strip()) <= MAX_EXPECTED):
            raise BadInput(f"Only a question can have an expected answer, of 1 to {MAX_EXPECTED} characters.")
        with self.changing() as book:
            if len(book.orders) >= MAX_ORDERS:
                raise BadInput(f"There are {MAX_ORDERS} standing orders already. Remove one first.")
            book.last_number += 1
            due = next_due(cron, now) if now >= EARLIEST else None
            book.orders.append(
                Order(number=book.last_number, when=when, cron=cron, question=question, expect=expect, due=due)
            )
            return book.orders[-1]

    def remove(self, number: int) -> None:
        with self.changing() as book:
            if all(order.number != number for order in book.orders):
                raise BadInput(f"There is no standing order {number}.")
            book.orders = [order for order in book.orders if order.number != number]

    @contextmanager
    def changing(self) -> Iterator[Orders]:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with locked(self._file.parent):
                yield (book := self.read())
                with writing_whole(self._file) as file:
                    file.write(book.model_dump_json(indent=1).encode())
        except OSError as error:
            raise StorageError(f"Cannot write {self._file}: {error.strerror}. Check the disk.") from None
