"""Loads the models that the settings choose."""

from __future__ import annotations

import gc
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.ports import Classifier, Detector, Summarizer, TextReader
from navmcp_edge.core.priority import give_way_to_control
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.models import ModelSettings
from navmcp_edge.models.ocr import RapidOcrReader
from navmcp_edge.models.ocr_process import ReaderProcess
from navmcp_edge.models.store import chosen_model

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Models:
    detector: Detector
    summarizer: Summarizer
    classifier: Classifier
    engine_notes: tuple[str, ...] = ()
    """A line for each step down from the engine or the model that the settings ask for, with its reason."""
    reader: TextReader = field(default_factory=RapidOcrReader)


def load_models(settings: Settings) -> Models:
    """From disk only, one after the other."""
    if not (settings.sim.realtime or settings.hardware.robot):
        return _load(settings)
    # An engine starts its threads as it loads, and they keep the priority of the one that loaded it.
    with ThreadPoolExecutor(1, initializer=give_way_to_control) as loader:
        return replace(loader.submit(_load, settings).result(), reader=ReaderProcess(settings.models.threads))


def without_classifier(error: ModelError) -> str:
    """What to tell the user when the store's classifier cannot be used."""
    return (
        f"The detector is checking its own boxes, which is less accurate. {error} "
        "With no network here, export it on another computer and copy its folder, or install from a new bundle."
    )


def _load(settings: Settings) -> Models:
    from navmcp_edge.models.detector import load_detector
    from navmcp_edge.models.summarizer import load_summarizer

    chosen = settings.models
    detector = load_detector(chosen_model(chosen, "detector"), threads=chosen.threads, engine=chosen.engine)
    summarizer = load_summarizer(
        chosen_model(chosen, "summarizer"),
        threads=chosen.threads,
        projector=chosen.projector,
        expect_gpu=chosen.engine != "cpu",
    )
    classifier, notes = _classifier(chosen, detector)
    gc.freeze()  # A full collection over everything imported so far would make a control tick late.
    notes = detector.engine_notes + summarizer.engine_notes + notes
    return Models(detector, summarizer, classifier, notes, RapidOcrReader(chosen.threads))


def _classifier(chosen: ModelSettings, detector: Detector) -> tuple[Classifier, tuple[str, ...]]:
    """The classifier, and notes for the user.

    One that the settings name must load. If the default one will not, the detector takes its place.
    """
    from navmcp_edge.models.classifier import load_classifier
    from navmcp_edge.models.detector_classifier import DetectorClassifier

    try:
        classifier = load_classifier(chosen_model(chosen, "classifier"), threads=chosen.threads, engine=chosen.engine)
    except ModelError as error:
        if chosen.classifier:
            raise
        note = without_classifier(error)
        _log.warning("%s", note)
        return DetectorClassifier(detector), (note,)
    return classifier, classifier.engine_notes
