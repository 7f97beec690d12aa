"""A command ends cleanly whatever its console, its reader or its parent does."""

import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairsynth_edu import FairVAE, make_biased_table
from fairsynth_edu._cli.main import main

TABLE = make_biased_table(200, random_state=0).replace({"Female": "Wāhine"})
START = "import sys; from fairsynth_edu._cli.main import main; "
ROLES = ["--target", "hired", "--sensitive", "sex"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("real.csv", index=False)


@pytest.fixture(params=["SIGTERM", "SIGHUP"])
def number(request, monkeypatch):
    """A signal that arrives after the first batch is written, and again during the clean-up."""
    number = getattr(signal, request.param)

    def batches(*_):
        yield TABLE
        assert signal.getsignal(number) != signal.SIG_DFL  # it would end the tests
        try:
            signal.raise_signal(number)
        finally:
            signal.raise_signal(number)
            print("cleaned up")
        yield TABLE

    monkeypatch.setattr(FairVAE, "fit", lambda self, table, **_: self)
    monkeypatch.setattr(FairVAE, "privacy_", None, raising=False)
    monkeypatch.setattr(FairVAE, "sample_batches", batches)
    before = signal.signal(number, signal.SIG_DFL)
    yield number
    signal.signal(number, before)


def test_a_signal_while_writing_leaves_no_file(number, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["synthesize", "real.csv", *ROLES, "--quiet", "--out", "out.csv"])
    assert stopped.value.code == 128 + number and os.listdir() == ["real.csv"]
    assert "cleaned up" in capsys.readouterr().out
    assert signal.getsignal(number) == signal.SIG_DFL


def test_an_ignored_signal_stays_ignored(number):
    signal.signal(number, signal.SIG_IGN)
    assert main(["synthesize", "real.csv", *ROLES, "--quiet", "--out", "out.csv"]) == 0
    assert sorted(os.listdir()) == ["out.csv", "real.csv"]


def test_a_command_runs_outside_the_main_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(main, ["lessons", "class"]).result() == 0


def test_a_console_that_lacks_a_letter_gets_an_escape(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    assert main(["audit", "real.csv", "--decision", "hired", "--sensitive", "sex"]) == 0
    assert rb"W\u0101hine" in console.buffer.getvalue()


@pytest.mark.parametrize(("words", "files"), [("--help", 0), ("lessons class", 11)])
def test_a_closed_pipe_is_no_error_to_report(words, files, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", START + "sys.exit(main())", *words.split()]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b"" and len(list(tmp_path.glob("class/*"))) == files


def test_help_loads_no_heavy_library():
    probe = "print(sorted({'numpy', 'pandas', 'torch'} & set(sys.modules)))"
    code = f"{START}\ntry: main(['synthesize', '--help'])\nfinally: {probe}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--fairness-weight" in done.stdout and done.stdout.endswith("[]\n")
