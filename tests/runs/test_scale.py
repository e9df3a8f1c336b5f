import pytest

from gradwire_core import linux
from support import SMALL, rounds_recorded, soak, started, wait_until, words

pytestmark = pytest.mark.skipif(not linux.AVAILABLE, reason="needs the fork server")


def test_128_nodes_all_join_and_train(train):
    run = train("data.rows=2000", "train.batch_size=256", framework="splitfed", nodes=128, rounds=1)
    assert (run.summary["status"], run.rounds.active[0]) == ("completed", 96)
    assert run.summary["payload_bytes"] == run.summary["expected_payload_bytes"]


@pytest.mark.parametrize("framework", [soak("splitfed"), "gossip"])
def test_descriptors_and_memory_do_not_grow_with_the_rounds(tmp_path, framework):
    settings = SMALL | {"framework": framework, "rounds": 5000, "model.name": "beamforming-mlp"}
    with started("run", *words(settings), "--quiet", "--out", tmp_path) as process:

        def usage_after(rounds):
            wait_until(lambda: rounds_recorded(tmp_path) >= rounds, seconds=200)
            family = [process, *process.children(recursive=True)]
            return sum(p.num_fds() for p in family), sum(p.memory_info().rss for p in family)

        early, late = usage_after(100), usage_after(500)
    assert late[0] <= early[0] + 5  # a file may be open for a moment
    assert late[1] <= early[1] + 30e6
