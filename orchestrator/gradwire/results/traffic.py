"""From the running totals at both ends of each link to what crossed it in one round."""

from collections.abc import Iterable, Mapping

from gradwire.results.tables import Row
from gradwire_proto.control_pb2 import Link

COUNTS = ("messages", "payload_bytes", "socket_bytes", "retransmitted_bytes")
COLUMNS = ("round", "sender", "receiver", *COUNTS)


class Ledger:
    def __init__(self, participants: list[str]) -> None:
        self._position = {name: position for position, name in enumerate(participants)}
        self._ends: dict[tuple[str, str], Link] = {}  # by (whose end, the other)
        self._booked: dict[tuple[str, str], Row] = {}  # by (sender, receiver)

    def close_round(self, number: int, readings: Mapping[str, Iterable[Link]]) -> list[Row]:
        ends = {(name, link.other): link for name, links in readings.items() for link in links}
        ends = {names: link for names, link in ends.items() if link.other in self._position}
        self._ends |= ends
        rows = []
        links = ends.keys() | {(other, name) for name, other in ends}
        for sender, receiver in sorted(links, key=lambda link: [self._position[n] for n in link]):
            totals = self._totals(sender, receiver)
            before = self._booked.get((sender, receiver), {})
            self._booked[sender, receiver] = totals
            counts = {k: v if v is None else v - (before.get(k) or 0) for k, v in totals.items()}
            if any(counts.values()):
                rows.append({"round": number, "sender": sender, "receiver": receiver} | counts)
        return rows

    def _totals(self, sender: str, receiver: str) -> Row:
        """Each byte counts once: at the receiver, or at the sender if the receiver cannot count."""
        sent = self._ends.get((sender, receiver), Link())
        received = self._ends.get((receiver, sender), Link())
        sender_counts = sent.HasField("socket_acked")
        acked = sent.socket_acked if sender_counts else None
        return {
            "messages": received.messages_received,
            "payload_bytes": received.payload_received,
            "socket_bytes": received.socket_received
            if received.HasField("socket_received")
            else acked,
            "retransmitted_bytes": sent.socket_retransmitted if sender_counts else None,
        }
