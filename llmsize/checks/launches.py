"""Running the rules over the servers that a file starts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from llmsize.checks.budgets import overruns, unmeasured
from llmsize.checks.policy import Policy
from llmsize.checks.review import Finding, Review, file_findings
from llmsize.checks.serving import start_problems, unread_in
from llmsize.errors import LlmsizeError, Position, Problem
from llmsize.serving.launches.finding import launches_in
from llmsize.serving.launches.launch import Launch
from llmsize.serving.question import question_of
from llmsize.serving.request import FitRequest
from llmsize.sources.documents import DocumentFile
from llmsize.sources.load import load
from llmsize.specs.origin import Origin

# A launch file says its own engine, formats, layout and context. The other settings are for models.
_FOR_LAUNCH_FILES = ("gpu", "gpu_memory", "ram", "batch", "strict", "select", "ignore")


def launch_file_policy(policy: Policy) -> Policy:
    request = policy.request
    request = request.only(name for name in request.given if name in _FOR_LAUNCH_FILES)
    return policy._replace(request=request, layout=request.layout)


def review_launch_file(file: DocumentFile, policy: Policy, *, was_found: bool) -> Review | None:
    """None where it turns out to start no server."""
    try:
        launches = launches_in(file)
    except LlmsizeError as error:
        return _not_checked(file.label, error.problem, policy, was_found=was_found)
    return review_launches(launches, policy, was_found=was_found) if launches else None


def review_launches(
    launches: Sequence[Launch], policy: Policy, *, was_found: bool = False
) -> Review:
    reviews = list(_reviews(launches, policy, was_found))
    return Review(
        sorted({finding for one in reviews for finding in one.findings}),
        supported=all(one.supported for one in reviews),
    )


def _reviews(launches: Sequence[Launch], policy: Policy, was_found: bool) -> Iterator[Review]:
    for launch in launches:
        request = policy.request.changed(from_file=launch)
        try:
            model = request.default_model(load)
            question = question_of(model, request.narrowed(FitRequest))
        except LlmsizeError as error:
            yield _refused(launch, error, policy, was_found=was_found)
            continue
        problems = (
            *start_problems(model, request, policy.layout),
            *overruns(model, request),
            *unread_in(question),
        )
        yield Review(_findings(launch.label, _start_of(launch), problems, policy))


def _refused(launch: Launch, error: LlmsizeError, policy: Policy, *, was_found: bool) -> Review:
    problem, start = error.problem, _start_of(launch)
    if error.source != launch.label:  # The fault is in its model.
        problem = Problem("unsupported", str(error), position=start)
    elif problem.kind != "unsupported":
        return Review(_findings(launch.label, problem.position or start, [problem], policy))
    elif not policy.request.from_file:  # Its advice is for the flags beside --from.
        cause = problem.message.partition("; ")[0]
        problem = replace(problem, message=f"{cause}; use `check MODEL --from FILE`")
    return _not_checked(launch.label, problem, policy, was_found=was_found)


def _not_checked(path: str, problem: Problem, policy: Policy, *, was_found: bool) -> Review:
    """A script that was only found may take its model as an argument, so it fails no budget."""
    problems = [Problem("unsupported", f"not checked: {problem.describe()}")]
    if not was_found:
        problems += unmeasured(policy.request)
    return Review(_findings(path, problem.position, problems, policy), supported=False)


def _start_of(launch: Launch) -> Position:
    return Position(launch.line or 1, 1)


def _findings(
    path: str, position: Position | None, problems: Iterable[Problem], policy: Policy
) -> list[Finding]:
    placed = (replace(problem, position=position) for problem in problems)
    return list(file_findings(path, placed, Origin(), policy))
