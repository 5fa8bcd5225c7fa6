"""Apache Kafka brokers in a scratch folder."""

import subprocess
from pathlib import Path
from typing import Any

from .machine import CACHE, free_port, is_listening, wait_for
from .security import secure_listeners

LIBRARIES = CACHE / "kafka-4.3.1"
POM = Path(__file__).with_name("pom.xml")
SMALL_JVM = ["-Xmx400m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def java(main_class: str, *arguments: str, options: list[str] | None = None) -> list[str]:
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return [
        "java",
        *(SMALL_JVM if options is None else options),
        quiet,
        "-cp",
        f"{LIBRARIES}/*",
        main_class,
        *arguments,
    ]


def fetch_libraries(pom: Path = POM, folder: Path = LIBRARIES) -> None:
    done = folder / "complete"
    if not done.exists():
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True)
        done.touch()


def write_properties(path: Path, settings: dict[str, Any]) -> str:
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return str(path)


def connect_standalone(
    brokers: str,
    folder: Path,
    worker: dict[str, Any],
    *connectors: dict[str, Any],
    options: list[str] | None = None,
) -> list[str]:
    """The command that runs Kafka Connect with these connectors."""
    worker = worker | {
        "bootstrap.servers": brokers,
        "offset.storage.file.filename": folder / "connect.offsets",
        "listeners": f"http://127.0.0.1:{free_port()}",
        "plugin.discovery": "service_load",
    }
    return java(
        "org.apache.kafka.connect.cli.ConnectStandalone",
        write_properties(folder / "worker.properties", worker),
        *(write_properties(folder / f"{each['name']}.properties", each) for each in connectors),
        options=options,
    )


class Broker:
    def __init__(self, folder: Path, jvm: list[str] | None) -> None:
        self.folder = folder
        self.port = free_port()
        self.controller_port = free_port()
        self.settings = folder / "server.properties"
        self.process: subprocess.Popen[bytes] | None = None
        self._jvm = jvm

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            command = java("kafka.Kafka", str(self.settings), options=self._jvm)
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def wait_until_up(self) -> None:
        def is_up() -> bool:
            if self.process is None or self.process.poll() is not None:
                raise RuntimeError(
                    "Kafka did not start:\n" + (self.folder / "log").read_text()[-4000:]
                )
            return is_listening(self.port)

        wait_for("Kafka", is_up, 120)

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None


class Kafka:
    """With `secure`, the one broker also has the listeners that `addresses` names."""

    def __init__(
        self, folder: Path, size: int = 1, secure: bool = False, jvm: list[str] | None = None
    ) -> None:
        self.brokers = [Broker(folder / f"broker-{number}", jvm) for number in range(size)]
        self.addresses: dict[str, str] = {}
        self._folder = folder
        self._secure = secure

    @property
    def address(self) -> str:
        return ",".join(f"127.0.0.1:{broker.port}" for broker in self.brokers)

    def start(self) -> None:
        fetch_libraries()
        for number, broker in enumerate(self.brokers):
            broker.folder.mkdir(parents=True)
            settings = self._settings(number)
            if self._secure:
                self.addresses = secure_listeners(settings, self._folder)
            write_properties(broker.settings, settings)
            users = [
                f"--add-scram=SCRAM-SHA-{bits}=[name=app,password=app-secret]"
                for bits in (256, 512)
            ]
            command = java(
                "kafka.tools.StorageTool",
                "format",
                "-t",
                "penstock",
                "-c",
                str(broker.settings),
                *users,
            )
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            broker.start()
        for broker in self.brokers:
            broker.wait_until_up()
        # The first group makes the offsets topic, which would otherwise slow the first test.
        self.create_topic("warm-up", 1)
        self.tool(
            "consumer.group.ConsumerGroupCommand", "--describe", "--group", "warm-up", check=False
        )

    def stop(self) -> None:
        for broker in self.brokers:
            broker.kill()

    def tool(self, name: str, *arguments: str, check: bool = True) -> str:
        command = java(
            f"org.apache.kafka.tools.{name}", "--bootstrap-server", self.address, *arguments
        )
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if check and result.returncode != 0:
            raise RuntimeError(f"{name} failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def create_topic(self, name: str, partitions: int, *settings: str) -> None:
        replicas = str(len(self.brokers))
        self.tool(
            "TopicCommand",
            "--create",
            "--topic",
            name,
            "--partitions",
            str(partitions),
            "--replication-factor",
            replicas,
            *(f"--config={setting}" for setting in settings),
        )

    def _settings(self, number: int) -> dict[str, str | int]:
        broker = self.brokers[number]
        size = len(self.brokers)
        voters = [
            f"{index}@127.0.0.1:{each.controller_port}" for index, each in enumerate(self.brokers)
        ]
        return {
            "process.roles": "broker,controller",
            "node.id": number,
            "controller.quorum.voters": ",".join(voters),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": f"PLAINTEXT://127.0.0.1:{broker.port},CONTROLLER://127.0.0.1:{broker.controller_port}",
            "advertised.listeners": f"PLAINTEXT://127.0.0.1:{broker.port}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": str(broker.folder / "data"),
            "auto.create.topics.enable": "false",
            # Tests give records old timestamps, which the broker would delete at its next check.
            "log.retention.ms": -1,
            "min.insync.replicas": min(size, 2),
            "offsets.topic.replication.factor": size,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": size,
            "transaction.state.log.min.isr": min(size, 2),
            "transaction.state.log.num.partitions": 1,
            # Quick rebalances, failovers and compaction.
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "group.consumer.min.session.timeout.ms": 3000,
            "group.consumer.session.timeout.ms": 6000,
            "group.consumer.min.heartbeat.interval.ms": 200,
            # librdkafka gives a heartbeat one interval to be answered, and a lost answer can fence
            # the member. Three brokers on two cores do not always answer within 200 ms.
            "group.consumer.heartbeat.interval.ms": 200 if size == 1 else 1000,
            "broker.session.timeout.ms": 9000 if size == 1 else 3000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.backoff.ms": 200,
            "log.cleaner.dedupe.buffer.size": 8388608,
            "log.index.size.max.bytes": 1048576,
        }
