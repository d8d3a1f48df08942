"""Seeded edits on a real project, each in a turn of its own, judged by the batch checker.

A round is an edit meant to break something, at times a harmless edit that moves standing errors,
and a revert of both.
"""

import shlex
import textwrap
import time
from collections import Counter

from bench import checkers, oracle, reports
from bench.agent import Agent, Call
from bench.checkers import Error
from bench.edits import BREAKING, HARMLESS, Edit, Editor
from bench.options import PAUSE, Json, Options
from bench.oracle import State, Verdict
from bench.projects import PROJECTS, Project
from bench.sandbox import Sandbox

HARMLESS_EVERY = 3
FEW_FILES = 12


def measure(options: Options, language: str) -> Json:
    project = PROJECTS[language]
    with Sandbox(options, options.generous) as sandbox:
        project.copy_to(sandbox.root)
        _plant_old_errors(project, sandbox, options.seed)
        sandbox.commit()
        trial = Trial(project, sandbox, options.seed)
        for number in range(options.sizes.rounds):
            trial.play_round(number)
    lines = sum(text.count("\n") for text in trial.start.texts.values())
    return {**trial.counts, "lines": lines, "old": len(trial.start.errors), "faults": trial.faults}


def _plant_old_errors(project: Project, sandbox: Sandbox, seed: int) -> None:
    texts = project.texts(sandbox.root)
    editor = Editor(project.language, texts, seed)
    files = [file for file, text in texts.items() if editor.sites(text)]
    if project.language == "go":
        # An error anywhere else would keep the compiler from the packages that import it.
        files = [file for file in files if file.startswith("doc/")]
    for file in editor.random.sample(files, min(3, len(files))):
        (sandbox.root / file).write_text(editor.with_error(texts[file]))


class Trial:
    def __init__(self, project: Project, sandbox: Sandbox, seed: int) -> None:
        self.project, self.sandbox = project, sandbox
        self.counts = Counter[str](few=0, few_told=0)
        self.faults: list[str] = []
        self.may_have_warned = False
        self.start = self._state()
        self.editor = Editor(project.language, self.start.texts, seed)
        self.agent = Agent(sandbox)
        self.agent.start()
        sandbox.settle()

    def play_round(self, number: int) -> None:
        edit = self.editor.breaking(BREAKING[number % len(BREAKING)])
        # The revert would bring the error back, and the return of a fixed error is news.
        while edit.new is not None and oracle.removes_error(self.start, edit.file, edit.new):
            edit = self.editor.breaking(BREAKING[number % len(BREAKING)])
        story = [f"round {number}"]
        said = self._make(edit, story)
        self.may_have_warned = True
        broken = self._state()
        new = oracle.added(self.start, broken)
        exact = not checkers.stopped_early(self.project.language, broken.errors)
        self._record(oracle.judge(new, new, broken, said, exact), new, story, said)
        touched = {edit.file}
        if number % HARMLESS_EVERY == 0:
            # In turn the session's own errors, and those from before it.
            own = number % 2 == 0 and new
            touched.add(self._move_error(own or broken.errors, broken, story))
        self._revert(sorted(touched), number % 2 == 0, story)

    def _move_error(self, among: list[Error], before: State, story: list[str]) -> str:
        error = self.editor.random.choice([it for it in among if it.file in before.texts])
        kind = HARMLESS[self.counts["harmless"] % len(HARMLESS)]
        self.counts["harmless"] += 1
        edit = self.editor.harmless(kind, error.file, before.texts[error.file], error.line)
        said = self._make(edit, story)
        after = self._state()
        if new := oracle.added(before, after):
            # It was not harmless after all, so it is judged like any other edit.
            exact = not checkers.stopped_early(self.project.language, after.errors)
            verdict = oracle.judge(new, oracle.added(self.start, after), after, said, exact)
        else:
            verdict = oracle.judge_silence("\n".join(said), may_fix=False)
        self._record(verdict, new, story, said)
        return edit.file

    def _revert(self, files: list[str], by_shell: bool, story: list[str]) -> None:
        command = shlex.join(["git", "checkout", "--", *files])
        story.append(f"revert, by the shell: {command}" if by_shell else "revert, by the edit tool")
        writes = [self.agent.write(file, self.start.texts[file]) for file in files]
        said = self._turn(*([self.agent.shell(command)] if by_shell else writes))
        assert self.project.texts(self.sandbox.root) == self.start.texts
        self.counts["reverts"] += 1
        self._record(oracle.judge_silence("\n".join(said), may_fix=True), [], story, said)

    def _make(self, edit: Edit, story: list[str]) -> tuple[str, str]:
        # Deleting takes the shell; the others even out the halves.
        by_shell = edit.new is None or self.counts["by_shell"] * 2 < self.counts["edits"]
        self.counts.update(edits=1, by_shell=by_shell)
        story.append(
            f"{edit.kind}, by the {'shell' if by_shell else 'edit tool'}: {edit.command()}"
        )
        if edit.new is None or by_shell:
            said = self._turn(self.agent.shell(edit.command()))
        else:
            said = self._turn(self.agent.write(edit.file, edit.new))
        assert self.project.texts(self.sandbox.root).get(edit.file) == edit.new, story
        return said

    def _turn(self, *calls: Call) -> tuple[str, str]:
        """What came with the calls, and what came in the rest of the turn."""
        prompt, at_once = self.agent.prompt(), self.agent.use(*calls)
        # A stop lists only errors, so the last edit's late warnings rightly come with the prompt.
        if not self.may_have_warned or any(it.errors for it in reports.sections(prompt.text)):
            at_once = prompt + at_once
        self.may_have_warned = False
        time.sleep(PAUSE)
        later = self.agent.stop()
        if later.texts:
            later += self.agent.stop(again=True)
        return at_once.text, later.text

    def _state(self) -> State:
        found = checkers.errors(self.project, self.sandbox)
        return State(self.project.texts(self.sandbox.root), found)

    def _record(
        self, verdict: Verdict, new: list[Error], story: list[str], said: tuple[str, str]
    ) -> None:
        self.counts.update(new=len(new), told=verdict.told_by_end, wrong=verdict.wrong)
        self.counts.update(breaking=bool(new))
        is_few = len({error.file for error in new}) <= FEW_FILES
        if is_few:
            self.counts.update(few=len(new), few_told=verdict.told_at_once)
        complaints = list(verdict.complaints)
        if verdict.told_by_end < len(new):
            complaints.append(f"missed {len(new) - verdict.told_by_end} of {len(new)}")
        elif is_few and verdict.told_at_once < len(new):
            complaints.append(f"late with {len(new) - verdict.told_at_once} of {len(new)}")
        print(f"  {story[0]}: {story[-1][:110]}: {len(new)} new", flush=True)
        if complaints:
            parts = {
                "edits": "\n".join(story[1:]),
                "the checker's new errors": "\n".join(map(str, new[:30])),
                "with the edit": said[0],
                "at the end of the turn": said[1],
            }
            fault = f"FAULT in {self.project.name}, {story[0]}: {'; '.join(complaints)}"
            for title, text in parts.items():
                fault += f"\n  {title}:\n{textwrap.indent(text or '(nothing)', '    ')}"
            self.faults.append(fault)
            print(fault, flush=True)
