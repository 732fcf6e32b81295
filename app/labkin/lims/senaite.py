"""SENAITE's analyses, through senaite.jsonapi."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from operator import itemgetter

from labkin.errors import Unauthorized, Unavailable
from labkin.lims.connection import Connection, Row, paged
from labkin.lims.results import Result
from labkin.tables.cells import NUMBER, parse_cell

_API = "@@API/senaite/v1"
_CATALOGS = {"Analysis": "senaite_catalog_analysis", "AnalysisRequest": "senaite_catalog_sample"}
_VOID_SAMPLE = {"invalid", "rejected", "cancelled"}  # an invalid sample's analyses stay published
_METADATA = {
    "sample_type": "getSampleTypeTitle",
    "sample_point": "getSamplePointTitle",
    "client": "getClientTitle",
    "batch": "getBatchID",
    "sampled_at": "getDateSampled",
}
_LISTED = (
    "uid", "id", "review_state", "getRequestID", "getKeyword", "getResult", "getUnit",
    "getResultOptions", "getRetestOfUID", "getRawParentAnalysisRequest", *_METADATA.values(),
)  # fmt: skip
_LIMITS = ("DetectionLimitOperand", "LowerDetectionLimit", "UpperDetectionLimit")
_UNSET_LIMITS = (0.0, 1e9)


@dataclass
class Senaite:
    """Detection limits come only with `complete=yes`, which makes SENAITE load each object.

    So the first poll asks for that throughout, and later ones only for analyses that changed.
    """

    connection: Connection
    states: Collection[str]
    sample_types: Collection[str]
    page_size: int
    _complete: dict[str, Row] = field(default_factory=dict, init=False)

    def results(self) -> Iterator[Result]:
        self._require_login()
        analyses = self._catalog("Analysis", complete=not self._complete)
        self._complete = self._complete or dict(analyses)
        samples = self._catalog("AnalysisRequest")  # second, so that it has every analysis's sample
        by_id = {sample["id"]: sample for sample in samples.values()}
        for analysis in analyses.values():
            sample = by_id.get(analysis["getRequestID"])
            if sample is None:
                id, keyword, value = itemgetter("getRequestID", "getKeyword", "getResult")(analysis)
                yield Result(id, keyword, value or None, fault="SENAITE does not list its sample")
                continue
            lineage = _chain(sample, samples, "getRawParentAnalysisRequest")
            if not self.sample_types or lineage[-1]["getSampleTypeTitle"] in self.sample_types:
                yield self._result(analysis, lineage, _chain(analysis, analyses, "getRetestOfUID"))

    def _result(self, analysis: Row, lineage: list[Row], tests: list[Row]) -> Result:
        """`lineage` runs from a partition to its primary sample, and `tests` back from a retest."""
        primary = lineage[-1]
        void = any(sample["review_state"] in _VOID_SAMPLE for sample in lineage)
        counts = analysis["review_state"] in self.states and analysis["getResult"] and not void
        is_choice = analysis["getResultOptions"]
        return Result(
            primary["id"],
            analysis["getKeyword"],
            _censored(self._completed(analysis)) if counts else None,
            (analysis["getUnit"] or "").strip(),
            (len(tests),),
            {name: primary[column] for name, column in _METADATA.items()},
            "it is a choice from a list, not a measurement" if is_choice else None,
        )

    def _require_login(self) -> None:
        """With a wrong password SENAITE can answer as to a visitor, with empty lists."""
        users = self.connection.read_json(f"{_API}/users/current", {}, "items")["items"]
        if not any(user.get("authenticated") for user in users):
            raise Unauthorized("SENAITE does not accept this user and password.")

    def _catalog(self, kind: str, *, complete: bool = False) -> dict[str, Row]:
        """Every item by uid, in any state: under a filter, a change of state would shift pages."""
        query = {"sort_on": "created", "limit": self.page_size}
        rows = paged(lambda at: self._items(kind, complete, b_start=at, **query), itemgetter("uid"))
        return {row["uid"]: row for row in rows}

    def _items(self, kind: str, complete: bool, **query: object) -> list[Row]:
        query |= {"catalog": _CATALOGS[kind], "complete": "yes" if complete else "no"}
        items = self.connection.read_json(f"{_API}/{kind}", query, "items")["items"]
        return [{name: item.get(name) for name in _LISTED + _LIMITS} for item in items]

    def _completed(self, analysis: Row) -> Row:
        uid, state = analysis["uid"], itemgetter("getResult", "review_state")
        if uid not in self._complete or state(self._complete[uid]) != state(analysis):
            found = [one for one in self._items("Analysis", True, UID=uid) if one["uid"] == uid]
            if not found:
                raise Unavailable(f"SENAITE no longer lists the analysis {uid}.")
            self._complete[uid] = found[0]
        return self._complete[uid]


def _chain(item: Row, by_uid: dict[str, Row], link: str) -> list[Row]:
    chain = [item]
    while (following := by_uid.get(chain[-1][link])) and following not in chain:
        chain.append(following)
    return chain


def _censored(analysis: Row) -> object:
    """The result as SENAITE reports it, where a number past a detection limit is that limit."""
    result = analysis["getResult"]
    kind, number = parse_cell(result)
    if kind != NUMBER:
        return result
    operand, lower, upper = itemgetter(*_LIMITS)(analysis)
    if operand:
        return f"{operand}{result}"
    lower, upper = parse_cell(lower)[1], parse_cell(upper)[1]
    if number < lower and lower not in _UNSET_LIMITS:
        return f"<{lower}"
    return f">{upper}" if number > upper and upper not in _UNSET_LIMITS else number
