"""Predicts a query's time, so that a server can tell short queries from long ones."""

from labkin.search.distances import NO_KERNEL, Distance
from labkin.search.options import Options
from labkin.search.samples import Samples
from labkin.search.stages import Stages

_BYTES_PER_SECOND = 1e10  # on the slow side: a long query that is thought short holds up others
_START = 2e-5  # seconds
_IN_NUMPY = 20  # how much slower a pass is without a kernel


def predicted_seconds(
    samples: Samples, stages: Stages | None, options: Options, measured: bool, rotated: bool
) -> float:
    """`measured` and `rotated` say whether the moments and the components are known yet."""
    read = float(samples.base.nbytes + samples.tail.nbytes)
    distance = Distance.of(options.metric, options.p, options.l, samples.width)
    if options.on_components:
        read *= _IN_NUMPY if rotated else 100 + min(len(samples), samples.width)
    elif distance.form == NO_KERNEL or ((options.dims or options.explain) and not measured):
        read *= _IN_NUMPY
    elif stages and options.epsilon is None and not (options.dims and distance.angular):
        headed = stages.head and distance.p == 2 and not options.dims and options.c is None
        read = samples.base.size * (0.1 if headed else 1) + samples.tail.nbytes
    per_hit = samples.width * (200 if options.explain else 32)
    return _START + (read + min(options.k, len(samples)) * per_hit) / _BYTES_PER_SECOND
