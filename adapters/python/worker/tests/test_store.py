from sm_worker.loading.store import Store


def test_a_value_is_worked_out_again_when_its_inputs_change_or_its_file_is_damaged(tmp_path):
    store = Store(str(tmp_path))
    assert [store.find("name", b"inputs", lambda n=n: n) for n in (1, 2)] == [1, 1]
    assert store.find("name", b"others", lambda: 3) == 3
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1] + b"!")
    assert store.find("name", b"others", lambda: 4) == 4


def test_a_folder_that_cannot_be_written_to_only_costs_time(tmp_path):
    assert Store(str(tmp_path / "missing")).find("name", b"", lambda: 5) == 5


def test_checkouts_share_their_values(tmp_path):
    Store(str(tmp_path), "/one/").put("counts /one/a.py", b"inputs", 1)
    other = Store(str(tmp_path), "/two/")
    assert [other.get(f"counts /two/{name}", b"inputs") for name in ("a.py", "b.py")] == [1, None]
