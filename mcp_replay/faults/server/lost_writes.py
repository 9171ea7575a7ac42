"""Finds writes that are lost when they are made at once, by comparing with writes made in turn."""

import asyncio
import dataclasses
import itertools
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mcp_replay.faults.server.changes import free_texts, new_marker, with_suffix
from mcp_replay.faults.server.objections import NotFired
from mcp_replay.faults.server.observations import LostWrites
from mcp_replay.protocol.pointers import Path, leaves
from mcp_replay.raw_client.call import RawCall
from mcp_replay.raw_client.steps import Step

if TYPE_CHECKING:
    from mcp_replay.faults.server.turn import Turn

WRITES_NOT_SEEN = "no later read shows each of several writes that are made in turn"
_MOST_TEXTS = 6
_MOST_READS = 5
_ROUNDS = 3  # A race is not lost every time.
_CATCH_UP_SECONDS = 1  # For a server that acknowledges a write before a read can see it.
_NUMBER = re.compile(r"-?\b[0-9]{1,15}\b")


def reads_after(write: Step, script: Sequence[Step]) -> list[Step]:
    later = script[script.index(write) + 1 :]
    return [each for each in later if each.looks_like_read and each.succeeds][:_MOST_READS]


async def find_lost_writes(turn: "Turn", count: int) -> None:
    turn.seen.has_changed_data = True
    # The write itself comes first, since it may bring an id that the reads need.
    await turn.complete_step()
    reads = reads_after(turn.step, [turn.step, *turn.later])
    for path in itertools.islice(free_texts(turn.step), _MOST_TEXTS):
        if await _Writer(turn, count).try_markers(path, reads):
            return
    for read in reads:
        if await _Writer(turn, count).try_counting(read):
            return
    raise NotFired(WRITES_NOT_SEEN)


class _Writer:
    """Each `try_` method returns whether the reads show enough for it to judge."""

    def __init__(self, turn: "Turn", count: int) -> None:
        self._turn, self._client, self._count = turn, turn.client, count

    async def try_markers(self, path: Path, reads: Sequence[Step]) -> bool:
        markers: dict[RawCall, str] = {}

        async def write(count: int, *, at_once: bool) -> list[RawCall]:
            words = [new_marker() for _ in range(count)]
            steps = [with_suffix(self._turn.step, path, word) for word in words]
            calls = await self._write(steps, at_once=at_once)
            markers.update(zip(calls, words, strict=True))
            return [each for each in calls if each.has_succeeded]

        def lacking(answer: RawCall, writes: Sequence[RawCall]) -> list[RawCall]:
            text = answer.answer.raw.lower() if answer.answer else b""
            return [each for each in writes if markers[each].encode() not in text]

        in_turn = await write(2, at_once=False)
        if len(in_turn) < 2:
            return False
        answers = [await self._read(each) for each in reads]
        read = next((each.step for each in answers if not lacking(each, in_turn)), None)
        if read is None:
            return False
        for _ in range(_ROUNDS):
            at_once = await write(self._count, at_once=True)
            if not lacking(await self._read(read), at_once):
                continue
            await asyncio.sleep(_CATCH_UP_SECONDS)
            answer = await self._read(read)
            if not (lost := lacking(answer, at_once)):
                continue
            # A read that shows only a few lacks some of those that are now made in turn, too.
            # It takes more to be sure if the earlier ones are gone, as after a damaged file.
            lots = 2 if lacking(answer, in_turn) else 1
            later = await write(lots * self._count, at_once=False)
            await asyncio.sleep(_CATCH_UP_SECONDS)
            if lacking(await self._read(read), later):
                return False
            self._turn.seen.lost_writes.append(LostWrites(len(lost), at_once, answer, lost))
            break
        return True

    async def try_counting(self, read: Step) -> bool:
        step, count = dataclasses.replace(self._turn.step, succeeds=False), self._count
        began, samples = time.monotonic(), [await self._numbers(read)]
        for _ in range(2):
            await self._write([step], at_once=False)
            samples.append(await self._numbers(read))
        rises = _even_rises(samples)
        # A clock rises too.
        await asyncio.sleep(time.monotonic() - began)
        before = await self._numbers(read)
        rises = {
            place: rise for place, rise in rises.items() if before.get(place) == samples[-1][place]
        }
        if not rises:
            return False
        for _ in range(_ROUNDS):
            writes = await self._write([step] * count, at_once=True)
            writes = [each for each in writes if each.has_succeeded]
            after = await self._numbers(read)
            if _missing(rises, before, after, len(writes)):
                await asyncio.sleep(_CATCH_UP_SECONDS)
                answer = await self._read(read)
                after = _numbers_in(answer)
                lost = _missing(rises, before, after, len(writes))
                # A number that has reached a limit does not rise in turn either.
                await self._write([step] * count, at_once=False)
                if _missing(rises, after, await self._numbers(read), count):
                    return False
                if lost:
                    self._turn.seen.lost_writes.append(LostWrites(lost, writes, answer))
                break
            before = after
        return True

    async def _write(self, steps: Sequence[Step], *, at_once: bool) -> list[RawCall]:
        if at_once:
            return list(await asyncio.gather(*map(self._send, steps)))
        return [await self._send(each) for each in steps]

    async def _read(self, read: Step) -> RawCall:
        return await self._send(self._turn.with_live_ids(read))

    async def _numbers(self, read: Step) -> dict[object, int]:
        return _numbers_in(await self._read(read))

    async def _send(self, step: Step) -> RawCall:
        return await self._client.demand((await self._client.perform(step, "answer"))[-1])


def _numbers_in(read: RawCall) -> dict[object, int]:
    """Each whole number in the answer by its place, and how many values the answer has."""
    found = list(leaves(read.answer.result())) if read.answer and read.has_succeeded else []
    numbers: dict[object, int] = {"values": len(found)}
    for path, leaf in found:
        text = str(leaf)
        numbers[path, "lines"] = text.count("\n")
        numbers.update(((path, n), int(each)) for n, each in enumerate(_NUMBER.findall(text)))
    return numbers


def _even_rises(samples: Sequence[dict[object, int]]) -> dict[object, int]:
    """The numbers that each write has changed by the same amount."""
    first, second, third = samples
    return {
        place: second[place] - first[place]
        for place in first.keys() & second.keys() & third.keys()
        if third[place] - second[place] == second[place] - first[place] != 0
    }


def _missing(
    rises: dict[object, int], before: dict[object, int], after: dict[object, int], writes: int
) -> int:
    """How many of the writes no number shows."""
    shown = [
        (after[place] - before[place]) / rise
        for place, rise in rises.items()
        if place in before and place in after
    ]
    return max(0, round(writes - max(shown, default=writes)))
