import pytest


@pytest.fixture
def publish(tiny, hub, lacuna):
    def publish(*options, release=tiny.folder):
        return lacuna("publish", release, "--to", "lab/tiny", "--profile", "quick", *options)

    return publish


@pytest.fixture
def published(tiny, publish):
    done = publish()
    assert done.status == 0, done.err
    return f"lab/tiny@release-{tiny.manifest.id}"
