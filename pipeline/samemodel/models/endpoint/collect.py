"""Many queries, each stored as it is answered and never asked again."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from samemodel.errors import UserError
from samemodel.models.endpoint.client import Client
from samemodel.models.endpoint.request import Request
from samemodel.store.journal import Journal
from samemodel.store.replies import Reply

Slot = tuple[str, int]  # a prompt, and which of its samples

_FAILURES_IN_A_ROW = 8  # after which the endpoint is taken to be down


def collect(
    client: Client,
    request: Request,
    prompts: Sequence[str],
    count: int,
    journal: Journal,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Reply]:
    """`count` replies to each prompt, by prompt and then by sample.

    A query that failed is not stored, so the next call on this journal tries it again.
    """
    slots = [(prompt, sample) for prompt in prompts for sample in range(count)]
    journal.path.parent.mkdir(parents=True, exist_ok=True)
    with journal.lock():
        replies = journal.read()
        # Repeats of a prompt are sent far apart, as a user's would be.
        waiting = sorted((slot for slot in slots if slot not in replies), key=lambda slot: slot[1])
        asker = _Asker(client, request, journal, replies)
        # The first query finds out what the endpoint takes, and a mistake then costs only one.
        while waiting and not client.proven:
            asker.ask(waiting.pop(0))
        with ThreadPoolExecutor(client.endpoint.concurrency) as pool:
            try:
                for done, future in enumerate(
                    as_completed([pool.submit(asker.ask, slot) for slot in waiting]), 1
                ):
                    future.result()
                    progress(1 - (len(waiting) - done) / len(slots))
            finally:
                pool.shutdown(cancel_futures=True)  # waits for those in flight, which are paid for
    return _mark_replays([replies[slot] for slot in slots], journal.earlier())


class _Asker:
    def __init__(self, client: Client, request: Request, journal: Journal, replies: dict[Slot, Reply]):
        self.client, self.request, self.journal, self.replies = client, request, journal, replies
        self._failures, self._counting = 0, threading.Lock()

    def ask(self, slot: Slot) -> None:
        reply = self.replies[slot] = replace(self.client.ask(self.request, slot[0]), sample=slot[1])
        if reply.error != "failed":
            self.journal.add(reply)
        with self._counting:
            self._failures = self._failures + 1 if reply.error == "failed" else 0
        if self._failures >= (_FAILURES_IN_A_ROW if self.client.proven or len(self.replies) > 1 else 1):
            raise UserError(
                f"{self.client.endpoint.title()} keeps failing: {self.client.last_failure}\n"
                "Check the URL, or try later. Any replies are kept; the same command goes on from them."
            )


def _mark_replays(replies: Sequence[Reply], earlier: Sequence[Reply]) -> list[Reply]:
    """A cache may answer one query with another's reply. The first to arrive is the one that was sampled."""
    seen = {reply.stamp for reply in earlier}
    marked = list(replies)
    for index, reply in sorted(enumerate(replies), key=lambda pair: pair[1].received or ""):
        if reply.stamp and reply.stamp in seen and not reply.error:
            marked[index] = replace(reply, error="replayed")
        seen.add(reply.stamp)
    return marked
