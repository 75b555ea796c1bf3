import pytest

import modelsel as ms
from modelsel.cli import main


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file's content."""

    def read_content(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ms.read(path, **options)

    return read_content


@pytest.fixture
def run(capsys):
    """What a command prints. It must succeed."""

    def run_command(*words):
        with pytest.raises(SystemExit, match="0"):
            main(list(map(str, words)))
        return capsys.readouterr().out

    return run_command
