"""A stop between a member's first join and its first assignment."""

import contextlib
import socket
import struct
from pathlib import Path

from ..services.member import Member
from .folders import FolderRig
from .rig import BROKERS, PROGRAM, Rig, eventually, numbered

JOIN_GROUP, LEAVE_GROUP = 11, 13


def string(text):
    return struct.pack(">h", len(text)) + text.encode()


class SilentLeader:
    """Leads a classic group and never sends its assignment, so the others wait for it."""

    def __init__(self, test, group):
        self.test, self.group, self.id = test, group, ""
        host, port = BROKERS.split(":")
        self.socket = test.enterContext(socket.create_connection((host, int(port)), timeout=90))
        self.answers = test.enterContext(self.socket.makefile("rb"))
        eventually(lambda: self.join() == 1)

    def ask(self, key, version, body):
        request = struct.pack(">hhi", key, version, 0) + string("leader") + body
        self.socket.sendall(struct.pack(">i", len(request)) + request)
        size, _ = struct.unpack(">ii", self.answers.read(8))
        return self.answers.read(size - 4)

    def join(self):
        """Returns the number of members, which is 0 after an error."""
        subscription = struct.pack(">hi", 0, 1) + string(self.test.topic) + struct.pack(">i", -1)
        body = string(self.group) + struct.pack(">ii", 120_000, 120_000) + string(self.id)
        body += string("consumer") + struct.pack(">i", 1) + string("cooperative-sticky")
        body += struct.pack(">i", len(subscription)) + subscription
        # After the throttle time, the error and the generation: protocol, leader and member.
        rest = self.ask(JOIN_GROUP, 3, body)[10:]
        for _ in range(3):
            end = 2 + struct.unpack_from(">h", rest)[0]
            self.id, rest = rest[2:end].decode(), rest[end:]
        return struct.unpack_from(">i", rest)[0]

    def admit(self, member):
        eventually(lambda: self.join() == 2)
        eventually(lambda: "-> wait-sync" in member.log)

    def leave(self):
        self.ask(LEAVE_GROUP, 1, string(self.group) + string(self.id))


TELLS_OF_JOINS = {"source": {"properties": {"debug": "cgrp"}}, "log": {"level": "debug"}}


class OnePipeline(Rig):
    def test_a_signal_ends_the_process_cleanly(self):
        leader = SilentLeader(self, self.name)
        self.pipeline(**TELLS_OF_JOINS)
        member = self.enterContext(Member(PROGRAM, self.file))
        leader.admit(member)
        self.assertEqual(member.stop(), 0, member.log[-2000:])


class Folder(FolderRig):
    def kafka_threads(self):
        count = 0
        for thread in Path(f"/proc/{self.host.process.pid}/task").iterdir():
            # The test counts while a pipeline's threads end.
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                count += (thread / "comm").read_text() == "rdk:main\n"
        return count

    def test_a_removed_pipeline_leaves_nothing_behind_and_the_others_go_on(self):
        self.produce(numbered(0, 4))
        self.add("steady")
        self.run_folder()
        self.await_written("steady", 4)
        # The client that measures the lag starts a second after the others.
        eventually(lambda: self.overview()["steady"]["lag"] == 0)
        threads = self.kafka_threads()

        leader = SilentLeader(self, f"{self.name}-joining")
        file = self.add("joining", **TELLS_OF_JOINS)
        self.send_hup()
        leader.admit(self.host)
        file.unlink()
        self.send_hup()
        eventually(lambda: self.kafka_threads() <= threads)
        self.produce(numbered(4, 8))
        self.await_written("steady", 8)

        leader.leave()
        self.add("joining")
        self.send_hup()
        self.await_written("joining", 8)
        self.assertEqual(self.host.stop(), 0, self.host.log[-2000:])
