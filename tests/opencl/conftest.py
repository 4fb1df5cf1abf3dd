import pytest


@pytest.fixture(scope="module")
def pocl(tmp_path_factory):
    return {"OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": tmp_path_factory.mktemp("pocl"),
            "POCL_MAX_PTHREAD_COUNT": 1}
