import sys

from labkin.cli.output import progress_bar, table


def test_columns_line_up(capsys):
    table([{"id": "血清", "d": 9.5}, {"id": "b", "d": 12.25, "n": 7}])
    lines = ["  id         d  n", "  血清   9.500", "  b     12.250  7"]
    assert capsys.readouterr().out.splitlines() == lines


def test_a_terminal_gets_the_columns_that_fit_and_a_pipe_gets_all(capsys, monkeypatch):
    row = {f"column{at}": "x" * 18 for at in range(10)}
    monkeypatch.setenv("COLUMNS", "80")
    table([row])
    assert "column9" in capsys.readouterr().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    table([row])
    shown = capsys.readouterr().out
    assert "column3" in shown
    assert "6 more columns" in shown


def test_a_progress_bar_shows_its_label_as_text(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar("[/bold]\x07") as update:
        update(1, 2)
    shown = capsys.readouterr().err
    assert r"[/bold]\x07" in shown
    assert "50%" in shown
