"""The socket or named pipe, and a caller that finds something else at its address."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from pps_sync.handover.asking import Unanswered, ask
from pps_sync.handover.card import Card, read_card
from pps_sync.handover.channel import Channel, Listener, connect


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
        with pytest.raises(Unanswered, match="another program"):
            ask(Card("", listener.address, "secret", 1), {"kind": "tool"}, patience=30, longest=30)
        assert heard.result() is None


def test_a_resident_that_greets_but_never_answers_is_given_up(listener):
    def greet():
        greeted = []
        with suppress(TimeoutError):
            while True:
                greeted.append(Channel(listener.accept(1.5), 30))
                greeted[-1].send("secret")
        return len(greeted)

    with ThreadPoolExecutor() as threads:
        greetings = threads.submit(greet)
        with pytest.raises(Unanswered) as failure:
            ask(Card("", listener.address, "secret", 1), {}, patience=0.5, longest=1.2)
        assert failure.value.is_silence and greetings.result() > 1


@pytest.mark.parametrize("text", ["", "[]", '{"address": "x"}', '{"folder": "a", "address": 1}'])
def test_a_damaged_card_is_no_card(tmp_path, text):
    (tmp_path / "card").write_text(text)
    assert read_card(tmp_path / "card") is None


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
