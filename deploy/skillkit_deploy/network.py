"""Joining a DDS domain through one network interface, and no other."""

import os
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from cyclonedds.core import DDSException
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from skillkit_deploy.errors import DeployError

LOOPBACK = "lo"
ROBOT_DOMAIN, SIMULATION_DOMAIN = 0, 73
_LOCALHOST = "127.0.0.1"
_ON_LOOPBACK = f"""
<General>
  <Interfaces><NetworkInterface address="{_LOCALHOST}"/></Interfaces>
  <AllowMulticast>false</AllowMulticast>
</General>
<Discovery>
  <ParticipantIndex>auto</ParticipantIndex>
  <MaxAutoParticipantIndex>63</MaxAutoParticipantIndex>
  <Peers><Peer address="{_LOCALHOST}"/></Peers>
  <Tag>{{tag}}</Tag>
</Discovery>"""
_ON_INTERFACE = "<General><Interfaces><NetworkInterface name={name}/></Interfaces></General>"


@dataclass(frozen=True)
class Address:
    interface: str = LOOPBACK
    domain: int = SIMULATION_DOMAIN
    tag: str = ""  # on loopback, only equal tags meet, so simulations can run side by side

    def __post_init__(self) -> None:
        if sys.platform != "linux":
            raise DeployError("The runner needs Linux.")
        names = [name for _, name in socket.if_nameindex()]
        if self.interface not in names:
            raise DeployError(
                f"There is no network interface {self.interface!r}. "
                f"Choose from: {', '.join(names)}."
            )
        if not 0 <= self.domain <= 232:
            raise DeployError(f"A DDS domain is 0 to 232, not {self.domain}.")

    def config(self) -> str:
        """Stands in place of CYCLONEDDS_URI, which therefore cannot widen it."""
        template = _ON_LOOPBACK if self.interface == LOOPBACK else _ON_INTERFACE
        settings = template.format(tag=escape(self.tag), name=quoteattr(self.interface))
        return f'<CycloneDDS><Domain Id="any">{settings}</Domain></CycloneDDS>'


class Network:
    def __init__(self, address: Address) -> None:
        others = _wildcard_sockets()
        try:
            self._domain = Domain(address.domain, address.config())
        except DDSException as error:
            raise DeployError(
                f"Cannot join DDS domain {address.domain} on {address.interface}. Check that the "
                "interface is up and has an address, and that this process has not joined already."
            ) from error
        if address.interface == LOOPBACK:
            for target, descriptor in _wildcard_sockets().items():
                if target not in others:
                    _confine(descriptor)
        self._participant = DomainParticipant(address.domain)

    def reader(self, topic: str, message: Any) -> DataReader:
        """Keeps only the newest message."""
        return DataReader(self._participant, Topic(self._participant, topic, message))

    def writer(self, topic: str, message: Any) -> DataWriter:
        return DataWriter(self._participant, Topic(self._participant, topic, message))

    def close(self) -> None:
        self._domain.__del__()  # the library's only way to leave a domain at a chosen time


def newest(reader: DataReader) -> Any:
    """The message that has arrived since the last call, or None."""
    return next((sample for sample in reader.take() if sample.sample_info.valid_data), None)


def _wildcard_sockets() -> dict[str, int]:
    """This process's UDP sockets that listen on every interface: descriptors, by their target."""
    rows = [line.split() for line in Path("/proc/self/net/udp").read_text().splitlines()[1:]]
    wildcards = {f"socket:[{row[9]}]" for row in rows if row[1].startswith("00000000:")}
    found = {}
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # closed since it was listed
            if (target := os.readlink(entry)) in wildcards:
                found[target] = int(entry.name)
    return found


def _confine(descriptor: int) -> None:
    """CycloneDDS binds its receiving sockets to 0.0.0.0, and has no setting against that.

    Tied to the loopback device, they hear nothing that arrives through another.
    """
    with socket.socket(fileno=os.dup(descriptor)) as duplicate:
        duplicate.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, LOOPBACK.encode())
