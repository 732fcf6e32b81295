"""The demo's three calls, as lines for a shell."""

import json
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from labkin.cli.output import say
from labkin.client.options import DEFAULT_URL

COHORT = "cohort.csv"


@dataclass(frozen=True)
class Calls:
    path: Path
    dataset: str
    reading: Mapping[str, Any]
    selected: bool
    sample: str
    k: int

    def print_for_kept(self, url: str, key: str) -> None:
        """For the demo's own server, where the dataset's name is taken."""
        setting = [f"URL={url} KEY={shlex.quote(key)}"]
        _print("from another terminal", setting + self._lines(self.path, f"{self.dataset}-2"))

    def print_for_own(self, *, generated: bool) -> None:
        """For a server that the user starts, since the demo's is gone by then."""
        program = "labkin" if shutil.which("labkin") else f"{shlex.quote(sys.executable)} -m labkin"
        setting = [f"URL={DEFAULT_URL} KEY=$(cat labkin-data/admin.key)"]
        setting += [f"{program} demo --save {COHORT}"] if generated else []
        calls = self._lines(Path(COHORT) if generated else self.path, self.dataset)
        _print(f"once `{program} serve` runs in this folder", setting + calls)
        say()
        say("`labkin demo --keep` goes on serving, with a link to explore this in a browser.")

    def _lines(self, path: Path, dataset: str) -> list[str]:
        upload = _curl("/datasets", name=dataset, **self.reading)
        if path.is_dir():
            folder = path.resolve()
            packing = shlex.join(["tar", "-cf", "-", "-C", str(folder.parent), "--", folder.name])
            lines = [f"{packing} | {upload} --data-binary @-"]
        else:
            lines = [f"{upload} --data-binary {shlex.quote(f'@{path}')}"]
        model = {"model": "latest"} if self.selected else {}
        if self.selected:
            body = shlex.quote(json.dumps({"dataset": dataset}))
            lines.append(f"{_curl('/select', wait=600)} -d {body}")
        return [*lines, _curl("/neighbors", dataset=dataset, **model, sample=self.sample, k=self.k)]


def _curl(route: str, **params: Any) -> str:
    """Percent-encoding leaves nothing that a shell reads inside double quotes."""
    query = urlencode(params, doseq=True, quote_via=quote)
    return f'curl -H "X-API-Key: $KEY" "$URL{route}?{query}"'


def _print(when: str, lines: list[str]) -> None:
    say()
    say(f"The same calls with curl, {when}:", bold=True, fg="cyan")
    for line in lines:
        say(f"  {line}")
