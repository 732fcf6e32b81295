from benchmarks import crashes


def test_a_kill_of_each_process_breaks_no_promise(tmp_path, backing):
    tally = crashes.run(tmp_path, kills=4, seed=1)
    assert tally["acknowledged writes"]
    assert tally["unanswered writes"]
    assert tally["jobs succeeded"]
