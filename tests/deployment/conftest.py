import os

import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED


@pytest.fixture(scope="module", autouse=True)
def no_cloud_account():
    """Hide the developer's own AWS keys and endpoints from these tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
def answers_as_planted(planted):
    """Whether the study at a URL gives the answers of `planted`."""

    def answers(study):
        return study.bridge(LATE, EARLY).counterparts(PLANTED[0][0])

    return lambda url, **options: answers(xd.open(url, **options)).equals(answers(planted))
