"""From what both ends of each link have counted to what crossed it in one round."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from gradwire.results.tables import Row
from gradwire_proto.control_pb2 import Link

COUNTS = ("messages", "payload_bytes", "socket_bytes", "retransmitted_bytes")
COLUMNS = ("round", "sender", "receiver", *COUNTS)

Ends = tuple[str, str]  # sender and receiver


class Ledger:
    def __init__(self, participants: list[str]) -> None:
        self._position = {name: position for position, name in enumerate(participants)}
        self._booked: dict[Ends, Counter[str]] = defaultdict(Counter)
        self._counting: set[str] = set()

    def book(
        self,
        readings: Iterable[tuple[str, Link]],
        counting: Collection[str],
        absent: Collection[str],
    ) -> None:
        """Each byte counts once: at the receiver, or at the sender if the receiver cannot say.

        `counting` are those who can read their sockets.
        """
        self._counting.update(counting)
        received: dict[Ends, Counter[str]] = defaultdict(Counter)
        sent: dict[Ends, Counter[str]] = defaultdict(Counter)
        for name, link in readings:
            if link.other in self._position:
                received[link.other, name].update(
                    messages=link.messages_received,
                    payload_bytes=link.payload_received,
                    socket_bytes=link.socket_received,
                )
                sent[name, link.other].update(
                    messages=link.messages_sent,
                    payload_bytes=link.payload_sent,
                    socket_bytes=link.socket_sent,
                    retransmitted_bytes=link.socket_retransmitted,
                )
        for ends in received.keys() | sent.keys():
            counts, receiver = received[ends], ends[1]
            for column, at_sender in sent[ends].items():
                is_blind = column == "socket_bytes" and receiver not in self._counting
                if is_blind or receiver in absent or column == "retransmitted_bytes":
                    counts[column] = max(counts[column], at_sender)
            self._booked[ends].update(counts)

    def rows(self, number: int) -> list[Row]:
        used = (ends for ends, counts in self._booked.items() if counts.total())
        in_order = sorted(used, key=lambda ends: [self._position[name] for name in ends])
        return [{"round": number} | self._row(*ends) for ends in in_order]

    def _row(self, sender: str, receiver: str) -> Row:
        counts = self._booked[sender, receiver]
        row: Row = {"sender": sender, "receiver": receiver} | {c: counts[c] for c in COUNTS}
        if sender not in self._counting:
            row["retransmitted_bytes"] = None
        if self._counting.isdisjoint([sender, receiver]):
            row["socket_bytes"] = None
        return row
