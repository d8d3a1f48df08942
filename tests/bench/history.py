"""Replays a project's releases file by file, forwards and then backwards, with stops part-way."""

import shlex
import textwrap
from collections import Counter
from itertools import pairwise
from random import Random

from bench import oracle, reports
from bench.agent import Agent, Heard
from bench.ci import Checked, Ci
from bench.edits import Texts
from bench.options import Json, Options
from bench.releases import HISTORIES
from bench.reports import Place
from bench.sandbox import Sandbox


def measure(options: Options, name: str) -> Json:
    history, per_turn = HISTORIES[name], options.sizes.files_per_turn
    versions = history.versions[: options.sizes.releases + 1]
    random = Random(options.seed)
    with Sandbox(options, options.generous) as sandbox, Sandbox(options) as apart:
        history.copy_to(sandbox.root)
        sandbox.commit()
        ci = Ci(history, apart)
        replay = Replay(name, sandbox, ci, history.sources(versions[0]))
        for old, new in pairwise([*versions, *versions[-2::-1]]):
            if old == versions[-1]:
                replay.start_again()
            before, after = history.sources(old), history.sources(new)
            files = sorted(it for it in before | after if before.get(it) != after.get(it))
            random.shuffle(files)
            replay.counts["files"] += len(files) * (versions.index(old) < versions.index(new))
            for start in range(0, len(files), per_turn):
                replay.turn(f"{old} to {new}", files[start : start + per_turn], after)
        slow_hooks = sandbox.settle()["slow_hooks"]
    result = {"versions": versions, "faults": replay.faults, "slow_hooks": slow_hooks}
    return {**replay.counts, **result, "quiet_bytes": replay.quiet_bytes}


def _places(state: Checked) -> set[Place]:
    return {(error.file, error.line) for error in state.errors}


class Replay:
    def __init__(self, name: str, sandbox: Sandbox, ci: Ci, texts: Texts) -> None:
        self.name, self.ci = name, ci
        self.counts = Counter[str](new=0, told=0, counted=0, held=0, held_falsely=0)
        self.faults: list[str] = []
        self.quiet_bytes: list[int] = []
        self.state = ci.check(texts)
        # The findings that have stood since before the session.
        self.old = oracle.State(texts, self.state.errors)
        # The places that have been named, in files that have not changed since.
        self.named = set[Place]()
        self.agent = Agent(sandbox)
        self.agent.start()
        sandbox.settle()

    def start_again(self) -> None:
        """Commits, and goes on in a new session, for which the first release's findings are new."""
        self.agent.end()
        self.agent.sandbox.commit()
        self.old = oracle.State(self.state.texts, self.state.errors)
        self.named.clear()
        self.agent = Agent(self.agent.sandbox)
        self.agent.start()

    def turn(self, step: str, files: list[str], release: Texts) -> None:
        texts, heard = dict(self.state.texts), self.agent.prompt()
        self.named.update(reports.places(heard.text))
        story, alarms = [f"the prompt: {heard.text}"], []
        for file in files:
            said = self._change(file, texts, release)
            self.named = {it for it in self.named if it[0] != file} | {*reports.places(said.text)}
            story.append(f"{file} ({said.ms:.0f} ms): {said.text}")
            if reports.sections(said.text):
                alarms.append(dict(texts))
            heard += said
        stop = self.agent.stop()
        again = self.agent.stop(again=True) if stop.texts else Heard()
        story.append(f"the stop ({stop.ms:.0f} ms): {(stop + again).text}")
        heard += stop + again
        now = self.ci.check(texts)
        new = oracle.added(self.state, now)
        if not self.state.is_whole:
            # An old finding that an error hid from the checks never left, so it is not new.
            caused = oracle.added(self.old, now)
            new = [it for it in new if it in caused]
        missed = self._missed({(it.file, it.line) for it in new}, (stop + again).text)
        complaints = [f"missed {it}" for it in new if (it.file, it.line) in missed]
        complaints += self._falsely_held(now, stop.text)
        # An error that one edit of the turn causes and a later one mends is rightly told.
        if not oracle.added(self.old, now) and not any(map(self._is_broken, alarms)):
            self.quiet_bytes.append(len(heard.text.encode()))
            if self.quiet_bytes[-1] >= 200:
                print(f"  said in a turn that broke nothing:\n{heard.text}")
        self.counts.update(turns=1, edits=len(files))
        print(f"  {step}, {len(files)} files, {heard.ms:.0f} ms: {len(new)} new", flush=True)
        if complaints:
            details = textwrap.indent("\n".join(complaints[:20] + story), "    ")
            self.faults.append(f"FAULT in {self.name}, {step}:\n{details}")
            print(self.faults[-1], flush=True)
        self._advance(now)

    def _change(self, file: str, texts: Texts, release: Texts) -> Heard:
        if file not in release:
            del texts[file]
            return self.agent.use(self.agent.shell(shlex.join(["rm", file])))
        texts[file] = release[file]
        (self.agent.sandbox.root / file).parent.mkdir(parents=True, exist_ok=True)
        return self.agent.use(self.agent.write(file, release[file]))

    def _is_broken(self, texts: Texts) -> bool:
        return bool(oracle.added(self.old, self.ci.check(texts)))

    def _missed(self, new: set[Place], at_stop: str) -> set[Place]:
        """A finding is told if its place was named, or the stop's capped report counts it."""
        named = reports.places(at_stop)
        self.named.update(named)
        unnamed = sorted(new - self.named)
        total = sum(it.errors + it.warnings for it in reports.sections(at_stop))
        counted = min(len(unnamed), max(0, total - len(named)))
        self.counts.update(new=len(new), told=len(new) - len(unnamed) + counted, counted=counted)
        return set(unnamed[counted:])

    def _falsely_held(self, now: Checked, at_stop: str) -> list[str]:
        if not at_stop:
            return []
        caused = {(it.file, it.line) for it in oracle.added(self.old, now)}
        wrong = [
            f"held for {file}:{line}, which the checks accept or have rejected all along"
            for file, line in reports.places(at_stop)
            if (file, line) not in caused and (now.is_whole or not caused)
        ]
        if not caused and not wrong:
            wrong = ["held, though nothing is new"]
        self.counts.update(held=1, held_falsely=bool(wrong))
        return wrong

    def _advance(self, now: Checked) -> None:
        self.state = now
        if now.is_whole:
            self.named &= _places(now)
            caused = oracle.added(self.old, now)
            self.old = oracle.State(now.texts, [it for it in now.errors if it not in caused])
