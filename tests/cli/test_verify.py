import numpy as np
import pytest
from checkpoints import TINY, text_of_length
from command import assert_refused, embed, mpnet, on_texts

from public_data import cosines

TEXTS = [text_of_length(n) for n in range(3, 300)]
VERIFY = ("verify", "--model", TINY, *TEXTS[:3])


@pytest.fixture(scope="module")
def exact():
    return embed(TINY, TEXTS, "--compute-type", "float32")


def test_against_float32(exact):
    expected = cosines(embed(TINY, TEXTS, "--compute-type", "int8"), exact)
    [report] = on_texts("verify", TINY, TEXTS + TEXTS[:5], "--compute-type", "int8")
    assert report["mean_cosine"] == pytest.approx(expected.mean(), abs=1e-12)
    assert report["worst_cosine"] == pytest.approx(expected.min(), abs=1e-12)
    assert report["worst_text"] == expected.argmin() + 1
    assert (report["texts"], report["tokens"]) == (len(TEXTS), sum(range(3, 300)))
    assert report["speedup"] == pytest.approx(report["float32_seconds"] / report["seconds"])


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_sample_finds_the_row_that_differs(tmp_path, exact, kind, order):
    existing = exact.astype(kind, order=order)
    existing[99] *= -1
    np.save(tmp_path / "old.npy", existing)
    [report] = on_texts("verify", TINY, TEXTS, "--vectors", tmp_path / "old.npy", "--sample", "3")
    assert (report["texts"], report["worst_text"]) == (3, 100)
    assert report["mean_cosine"] == pytest.approx(1 / 3, abs=1e-4)


def test_vectors_of_another_length_are_pointed_out(tmp_path, exact):
    np.save(tmp_path / "old.npy", 4 * exact[:3])
    result = mpnet(*VERIFY, "--vectors", tmp_path / "old.npy")
    assert "worst cosine" in result.stdout
    assert "0.25 times as long" in result.stderr


@pytest.mark.parametrize(
    ("existing", "phrase"),
    [
        (np.ones((2, 24)), "3 texts but 2"),
        (np.ones((3, 25)), "25 wide"),
        (np.ones(24), "rows × width"),
        (np.ones((3, 24, 1)), "rows × width"),
        (np.ones((3, 24), dtype=np.int8), "floats"),
        (np.full((3, 24), np.nan), "NaN"),
    ],
)
def test_vectors_that_do_not_fit(tmp_path, existing, phrase):
    np.save(tmp_path / "old.npy", existing)
    assert_refused([*VERIFY, "--vectors", tmp_path / "old.npy"], phrase)


def test_a_file_that_is_cut_off(tmp_path, exact):
    np.save(path := tmp_path / "old.npy", exact[:3])
    path.write_bytes(path.read_bytes()[:-1])
    assert_refused([*VERIFY, "--vectors", path], "cut off")
