from check_gpu import checks


def test_the_gpu_checks_pass_on_a_small_model():
    found = dict(checks("nano"))
    assert list(found.values()) == [True] * 3, found
