"""Renders and stores the views, and scores the models on them."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import cast

from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.cache import CachedClassifier, cached
from navmcp_edge.bench.perception.capture import capture
from navmcp_edge.bench.perception.examine import Examined, examine
from navmcp_edge.bench.perception.scores import Counts, score
from navmcp_edge.bench.perception.thresholds import fit, samples_of
from navmcp_edge.bench.perception.truth import Site
from navmcp_edge.bench.perception.views import StoredView, ViewStore
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings.models import ModelSettings

Report = Callable[[str], None]


def store_views(store: ViewStore, sites: Sequence[Site], profile: RobotProfile, report: Report) -> list[StoredView]:
    """All that the store then holds. A scene's new views replace its old ones."""
    views = store.listed()
    for site in sites:
        report(f"Rendering {site.source}/{site.scene}")
        views = [view for view in views if (view.source, view.scene) != (site.source, site.scene)]
        views += capture(site, profile, store)
        store.put_index(views)
    return views


def measure(
    models: Models, chosen: ModelSettings, store: ViewStore, views: Sequence[StoredView], report: Report
) -> Json:
    """Each building is scored with the present thresholds, and with those fitted on all the other buildings."""
    began_s = time.process_time()
    models = cached(models, chosen, store.folder / "outputs")
    classifier = cast("CachedClassifier", models.classifier)
    buildings: defaultdict[str, list[Examined]] = defaultdict(list)
    for examined in examine(models, store, views):
        if examined.stored.building not in buildings:
            report(f"Examining {examined.stored.building}")
        buildings[examined.stored.building].append(examined)
    samples = {name: [samples_of(view, classifier) for view in seen] for name, seen in buildings.items()}
    present = {"sighting": models.detector.threshold, **classifier.thresholds}
    sources: defaultdict[str, dict[str, Counts]] = defaultdict(lambda: {"present": {}, "held_out": {}})
    for name, seen in buildings.items():
        others = fit([view for other in samples if other != name for view in samples[other]], present)
        totals = sources[seen[0].stored.source]
        _add(totals["present"], score(seen, classifier, present))
        _add(totals["held_out"], score(seen, classifier, others))
    return {
        "views": len(views),
        "buildings": list(buildings),
        "thresholds": {"present": present, "fitted": fit([v for seen in samples.values() for v in seen], present)},
        "sources": dict(sources),
        "cpu_s": round(time.process_time() - began_s),
    }


def _add(totals: Counts, counts: Counts) -> None:
    for part, counted in counts.items():
        totals.setdefault(part, Counter()).update(counted)
