import pytest

from swjax.tasks.sources import open_task


@pytest.fixture(scope="session")
def open_text(tmp_path_factory):
    """Saves text, or rows of cells with commas between them, and opens it as a task."""
    folder = tmp_path_factory.mktemp("tables")

    def save(name, content):
        if not isinstance(content, str):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        (folder / name).write_bytes(content.encode())
        return folder / name

    def open_saved(content, name="table.csv", test=None, **settings):
        return open_task(save(name, content), test_file=test and save("test.csv", test), **settings)

    return open_saved
