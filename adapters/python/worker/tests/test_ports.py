import socket

from sm_worker.guard import ports


def test_a_port_is_this_process_own_only_just_after_the_system_has_offered_it(monkeypatch):
    monkeypatch.setattr(socket.socket, "bind", socket.socket.bind)
    known = ports.Ports()
    known.listen_for_offers()
    assert known.is_shared(("localhost", 80), binds=False)
    with socket.socket() as asking:
        asking.bind(("127.0.0.1", 0))
        host, port = asking.getsockname()

    assert known.is_shared((host, port + 1), binds=True)
    assert not known.is_shared((host, port), binds=True)
    assert not known.is_shared((host, port), binds=False)
    monkeypatch.setattr(ports, "_OFFER_SECONDS", 0)
    assert known.is_shared((host, port), binds=True)
