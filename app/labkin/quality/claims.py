"""How often the identity test errs on the library itself, leaving one sample out."""

from collections import Counter

import numpy as np

from labkin.quality.graph import Finding, Graph
from labkin.search.identity import Library, Verdict, verdict
from labkin.search.novelty import drawn
from labkin.search.options import Options
from labkin.search.probe import Probe
from labkin.tables.metadata import Column

_MOST_SAMPLES, _MOST_CLAIMS = 500, 20_000


def identity_errors(graph: Graph, classes: Column) -> Finding:
    """Claim each sample as each class; a large library gives a random draw of its samples."""
    codes, n_classes = classes.codes, len(classes.values)
    labelled = codes >= 0
    rows = drawn(np.flatnonzero(labelled), max(1, min(_MOST_SAMPLES, _MOST_CLAIMS // n_classes)))
    options = Options(n_classes, graph.metric)
    # It stands for any one stored sample: only `neighbors_of` searches with it.
    probe = Probe(graph.engine, np.empty(0), exclude=np.zeros(1, np.intp))
    library = Library(probe, options, classes)
    by_class = probe._replace(groups=np.maximum(codes, 0)).among(labelled)
    true, false = Counter[Verdict](), Counter[Verdict]()
    for row in rows.tolist():
        nearest = by_class.neighbors_of(row, options)
        for rank, (other, distance) in enumerate(nearest):
            rival = nearest[rank == 0][1] if len(nearest) > 1 else None
            threshold, _ = library.threshold(int(codes[other]), [row])
            claims = true if codes[other] == codes[row] else false
            claims[verdict(distance, rival, threshold)] += 1
    return {
        "n_samples": len(rows),
        "false_accepts": false["pass"],
        "false_rejects": true["fail"],
        "true_claims": _counted(true),
        "false_claims": _counted(false),
    }


def _counted(verdicts: Counter[Verdict]) -> dict[str, int]:
    return {
        "total": verdicts.total(),
        "passed": verdicts["pass"],
        "inconclusive": verdicts["inconclusive"],
        "failed": verdicts["fail"],
    }
