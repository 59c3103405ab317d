"""The socket or named pipe, and a caller that finds something else at its address."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from pps_sync.resident.channel import Channel, Listener, connect
from pps_sync.resident.client import Address, NoReply, TimedOut, read_address, send


@pytest.fixture
def listener(tmp_path):
    with closing(Listener(str(tmp_path))) as listening:
        yield listening


def test_a_large_message_with_any_text_arrives_whole(listener):
    message = {"text": "ä\n\u2028\ud800" * 200_000}
    with (
        Channel(connect(listener.address, 30), 30) as caller,
        Channel(listener.accept(30), 30) as resident,
        ThreadPoolExecutor() as threads,
    ):
        threads.submit(lambda: (caller.send(message), caller.send("next")))
        assert (resident.receive(), resident.receive()) == (message, "next")


def test_neither_sending_nor_receiving_waits_for_ever(listener):
    with pytest.raises(TimeoutError):
        listener.accept(0.05)
    with Channel(connect(listener.address, 30), 0.05) as caller:
        with pytest.raises(TimeoutError):
            caller.receive()
        with pytest.raises(TimeoutError):
            caller.send("x" * 20_000_000)


def test_a_program_that_does_not_know_the_secret_is_sent_nothing(listener):
    def impostor():
        with Channel(listener.accept(30), 30) as channel, suppress(ConnectionError):
            channel.send("a guess")
            return channel.receive()

    with ThreadPoolExecutor() as threads:
        heard = threads.submit(impostor)
        with pytest.raises(NoReply, match="another program"):
            send(
                Address("", listener.address, "secret", 1),
                "tool",
                {},
                timeout=30,
                connect_timeout=30,
            )
        assert heard.result() is None


def test_a_resident_that_greets_but_never_answers_is_given_up(listener):
    def greet():
        channel = Channel(listener.accept(30), 30)
        channel.send("secret")
        return channel, channel.receive()

    with ThreadPoolExecutor() as threads:
        greeted = threads.submit(greet)
        with pytest.raises(TimedOut):
            address = Address("", listener.address, "secret", 1)
            send(address, "search", {"query": "pier"}, timeout=0.2, connect_timeout=30)
    channel, request = greeted.result()
    with channel:
        assert (request["op"], request["arguments"]) == ("search", {"query": "pier"})


@pytest.mark.parametrize("text", ["", "[]", '{"address": "x"}', '{"folder": "a", "address": 1}'])
def test_a_damaged_address_file_is_ignored(tmp_path, text):
    (tmp_path / "file").write_text(text)
    assert read_address(tmp_path / "file") is None


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_the_pipe_admits_one_user(listener):
    security, descriptor, rights = ctypes.windll.advapi32, ctypes.c_void_p(), ctypes.c_wchar_p()
    with closing(connect(listener.address, 30)) as stream:
        handle, kernel_object, dacl = ctypes.c_void_p(stream._handle), 6, 4
        found = ctypes.byref(descriptor)
        assert not security.GetSecurityInfo(handle, kernel_object, dacl, *[None] * 4, found)
    as_text = security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    assert as_text(descriptor, 1, dacl, ctypes.byref(rights), None)
    (entry,) = rights.value.split("(")[1:]
    assert entry.startswith("A;") and ";S-1-5-21-" in entry
