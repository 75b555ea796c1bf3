import pytest

import modelsel as ms


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file's content."""

    def read_content(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ms.read(path, **options)

    return read_content
