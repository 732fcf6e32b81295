// The metrics that need no parameter.

import { offer } from "./dom.js";
import { sentence } from "./format.js";

const METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "correlation"];

export const offerMetrics = (select, chosen) => offer(select, METRICS.map((metric) => [metric, sentence(metric)]), chosen);
