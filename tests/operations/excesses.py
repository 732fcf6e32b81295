"""Small limits, and a request past each: its path, its body and the setting it must name."""

import gzip
import io
import json

import numpy as np

MIB = 1 << 20
LIMITS = {
    "max_upload_bytes": 8 * MIB,
    "max_body_bytes": 4 * MIB,
    "max_features": 500,
    "max_samples": 5_000,
    "max_k": 20,
    "max_batch_queries": 10,
    "max_batch_neighbors": 50,
    "max_queued_jobs": 2,
    "max_requests": 6,
    "max_stall_seconds": 2,
    "memory_budget": 40 * MIB,
}
VALUES = np.random.default_rng(0).random((30, 4)).tolist()


def npy(*shape):
    np.save(file := io.BytesIO(), np.ones(shape))
    return file.getvalue()


def batch(n, k):
    return json.dumps({"queries": VALUES[:n], "k": k})


NEW = "/datasets?name=new"
EXCESSES = {
    "long upload": (NEW, lambda: bytes(9 * MIB), "MAX_UPLOAD_BYTES"),
    "unannounced upload": (NEW, lambda: (bytes(MIB) for _ in range(9)), "MAX_UPLOAD_BYTES"),
    "bomb": (NEW, lambda: gzip.compress(b"1,2\n" * MIB * 4) * 200, "MAX_UPLOAD_BYTES"),
    "long body": ("/neighbors", lambda: b" " * 5 * MIB, "MAX_BODY_BYTES"),
    "wide": (NEW, lambda: npy(2, 501), "MAX_FEATURES"),
    "tall": (NEW, lambda: npy(5_001, 2), "MAX_SAMPLES"),
    "tall by appending": ("/datasets/kept/samples", lambda: npy(4_990, 4), "MAX_SAMPLES"),
    "sparse": (
        f"{NEW}&samples_in=rows",
        lambda: b"%%MatrixMarket matrix coordinate real general\n5000 500 1\n1 1 1\n",
        "MEMORY_BUDGET",
    ),
    "deep query": ("/neighbors", lambda: b"[" * MIB, "MAX_JSON_DEPTH"),
    "deep upload": (NEW, lambda: b'{"values":' + b"[" * 100_000, "MAX_JSON_DEPTH"),
    "k": ("/neighbors?sample=0&k=21", bytes, "MAX_K"),
    "queries": ("/neighbors/batch", lambda: batch(11, 1), "MAX_BATCH_QUERIES"),
    "neighbors": ("/neighbors/batch", lambda: batch(10, 6), "MAX_BATCH_NEIGHBORS"),
}
