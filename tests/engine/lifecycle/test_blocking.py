from memsys.lifecycle.pairs.blocking import Blocks


def test_look_alikes_give_a_linear_number_of_pairs():
    blocks = Blocks()
    blocks.add(0, "Service svc-7 listens on port 1", 0, is_wanted=False)
    for key in range(1, 2001):
        blocks.add(key, f"Service svc-{key} listens on port 80", key, is_wanted=True)
    pairs = blocks.pairs()
    assert (7, 0) in pairs and len(pairs) == 2000
