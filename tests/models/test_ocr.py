"""The real RapidOCR, with the models in its wheel."""

import gc
import socket

import numpy as np
import pytest

from navmcp_edge.bench.latency.treadmill import with_signs
from navmcp_edge.core.errors import ModelError
from navmcp_edge.models import ocr
from navmcp_edge.models.ocr import RapidOcrReader
from navmcp_edge.models.ocr_process import ReaderProcess
from navmcp_edge.sim.furniture.signs import lettered
from tests.support.lettering import INK


def still(*lines):
    """A bare wall, with a sign whose middle is at (0.75, 0.25) of the picture."""
    picture = np.full((1080, 1920, 3), 215, np.uint8)
    if lines:
        picture[200:340, 1300:1580] = lettered(lines, 0.2, 0.1, INK)
    return picture


def test_it_reads_small_lines_in_a_still_and_says_where_with_no_network(monkeypatch):
    def no_network(*_, **__):
        raise AssertionError("The reader tried the network.")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr(socket.socket, "connect", no_network)
    reader = RapidOcrReader()
    lines = {line.text: line for line in reader.read(still(("KW7394", 0.035), ("Meeting Room", 0.018)))}
    assert lines.keys() == {"KW7394", "Meeting Room"}
    assert lines["KW7394"].score > 0.9
    assert lines["KW7394"].corners.mean(axis=0) == pytest.approx((0.75, 0.235), abs=0.01)
    assert reader.read(still()) == []


def test_a_missing_model_is_an_error_that_names_it(monkeypatch):
    monkeypatch.setitem(ocr._MODELS, "Det", "absent.onnx")
    with pytest.raises(ModelError, match=r"absent\.onnx"):
        RapidOcrReader().read(still())


def test_the_readers_own_process_reads_the_same_and_starts_again_after_it_is_killed():
    reader, sign = ReaderProcess(1), with_signs((960, 540))
    lines = [line.text for line in reader.read(sign)]
    assert len(lines) == 3 and lines == [line.text for line in RapidOcrReader().read(sign)]
    reader.process.kill()
    with pytest.raises(ModelError, match="process has ended"):
        reader.read(sign)
    assert len(reader.read(sign[:, 10:])) == 3
    process = reader.process
    del reader
    gc.collect()
    assert process.poll() is not None
