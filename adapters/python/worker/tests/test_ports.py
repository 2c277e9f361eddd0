import socket
from unittest import mock

import pytest
from sm_worker.guard.ports import Ports


@pytest.fixture
def ports():
    return Ports()


@pytest.fixture
def free_address(ports):
    class Followed(socket.socket):
        pass

    def ask():
        with Followed() as asking:
            asking.bind(("127.0.0.1", 0))
            return asking.getsockname()

    ports.follow(Followed)
    return ask


def test_a_connection_is_shared_unless_the_system_chose_its_port(ports, free_address):
    host, port = free_address()
    assert not ports.is_shared((host, port), binds=False)
    assert ports.is_shared((host, port + 1), binds=False)


def test_only_the_test_that_got_a_port_may_bind_it_again(ports, free_address):
    assert ports.is_shared(free_address(), binds=True)
    ports.next_test()
    address = free_address()
    assert not ports.is_shared(address, binds=True)
    ports.next_test()
    assert ports.is_shared(address, binds=True)


def test_a_mock_of_bind_records_what_it_would_without_sm(ports):
    class Followed(socket.socket):
        pass

    ports.follow(Followed)
    with mock.patch.object(Followed, "bind", autospec=True) as bind, Followed() as server:
        server.bind(("127.0.0.1", 80))
    bind.assert_called_once_with(("127.0.0.1", 80))
