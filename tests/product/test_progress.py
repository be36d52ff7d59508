"""What a log that is no terminal shows of long work."""

from fabricgen.cli import console


def test_a_long_stage_says_how_much_time_is_left(monkeypatch, capsys):
    clock_s = iter([0, 10, 40, 50, 90])
    monkeypatch.setattr(console, "time", type("Clock", (), {"monotonic": lambda: next(clock_s)}))
    with console.progress_bars() as progress:
        for done in (0, 5, 20, 25, 100):
            progress("Simulating", done, 100)
    assert capsys.readouterr().err == "Simulating ...\nSimulating: 20%, about 0:02:40 left\n"
