import pytest

from gimbal.paths.options import PathOptions
from gimbal.paths.reading import read_path


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        (file := tmp_path / "flight.dat").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(file, PathOptions(**options))

    return read_content
