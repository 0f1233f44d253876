"""Run an exercise's probe on an answer. This is the only part that runs beside student code.

An observation is JSON data with one of these keys:

    values    {name: plain value}
    missing   True: the answer is absent or blank
    refused   why the answer does not count (see `banned_calls.py` and `exception_hints.py`)
    error     {"type", "message", "where"}; `where` is the student's line, if the error was theirs.
              After an error about shapes, "shapes" lists those of the arrays on that line

and, where they apply:

    returned   the form of the answer's first result
    trap       a common mistake with TensorFlow that the answer makes
    unused     the arguments that it never reads
    changed    the arguments that it changes in place
    advice     why it cannot be traced
    gradients  for the arguments through which a model learns (see `graph_replay.py`)
    settings   of the solution only. For each value, the names of its axes, and of the call that
               made it: the size of each named axis, the arguments that are numbers, and the mask
"""

import contextlib
import dataclasses
import dis
import inspect
import io
import itertools
import logging
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from seq2seq.course.exercises import graph_replay
from seq2seq.course.exercises.axes import axis_names, documented_shapes
from seq2seq.course.exercises.banned_calls import Watch
from seq2seq.course.exercises.declaration import Answer, Exercise
from seq2seq.course.exercises.exception_hints import failure, lost_gradient, why_not_traced
from seq2seq.course.exercises.findings import Finding, without_tracing
from seq2seq.course.exercises.recording import Call, Recorder
from seq2seq.course.exercises.values import plain

Observation = dict[str, Any]


def observe(
    exercise: Exercise, answer: Any, seed: int = 0, *, trusted: bool = False, advise: bool = False
) -> Observation:
    """What `answer` does on the inputs that `seed` draws.

    It always runs on the CPU. A GPU rounds differently and accepts an index that is out of range,
    so the key, the notebook and the grader would not agree.

    Args:
        trusted: the answer is the lesson's own, so it is neither watched nor traced.
        advise: also find out whether the answer can run inside `tf.function`.
    """
    if exercise.probe_function is None:
        raise ValueError(f"Exercise {exercise.id} has no probe: add @{exercise.id}.probe.")
    if not callable(answer) or _is_blank(answer):
        return {"missing": True}
    import tensorflow as tf

    with tf.device("CPU:0"), _outside_any_layer():
        return _probe(exercise, answer, seed, trusted, advise)


@contextlib.contextmanager
def without_warnings() -> Iterator[None]:
    """Python's compiler and TensorFlow's logger both warn about code that is meant to be wrong."""
    previous = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous)


@contextlib.contextmanager
def _outside_any_layer() -> Iterator[None]:
    """After some errors in a layer, Keras believes that it is still inside that layer's call.

    Every later layer would then inherit its `training`, and right answers would fail.
    """
    from keras.src.backend.common.global_state import set_global_attribute

    set_global_attribute("current_call_ctx", None)
    try:
        yield
    finally:
        set_global_attribute("current_call_ctx", None)


def _probe(
    exercise: Exercise, answer: Answer, seed: int, trusted: bool, advise: bool
) -> Observation:
    assert exercise.probe_function is not None
    recorder = Recorder(exercise, answer, trusted)
    watch = Watch(exercise, answer, [recorder.entry])
    observation: Observation
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            with without_tracing() if trusted else watch.active():
                seen = exercise.probe_function(recorder.answer, np.random.default_rng(seed))
            observation = {"values": {k: plain(_explained(v, answer)) for k, v in seen.items()}}
        except (Exception, SystemExit) as error:
            observation = failure(error, exercise, answer)
        if watch.refusal:
            return {"refused": watch.refusal}
        if "values" in observation and recorder.calls:
            if answer is exercise.reference:
                observation["settings"] = _settings(seen, observation["values"], recorder.calls)
            first = recorder.calls[0].arguments
            if answer is exercise.reference and recorder.is_function and exercise.learns:
                observation["gradients"] = graph_replay.gradients(exercise, answer, first)
            if recorder.is_function and (advise or not trusted):
                observation |= _in_training(exercise, answer, first, advise)
    observation["returned"] = recorder.returned
    return observation | {
        "trap": watch.trap or observation.get("trap") or lost_gradient(observation, answer),
        "unused": _unused(answer),
        "changed": list(dict.fromkeys(recorder.changed)),
    }


def _explained(value: Any, answer: Answer) -> Any:
    if isinstance(value, Finding) and value.error:
        return dataclasses.replace(value, note=why_not_traced(value.error, answer))
    return value


def _in_training(
    exercise: Exercise, answer: Answer, call: inspect.BoundArguments, advise: bool
) -> Observation:
    found: Observation = {}
    if advise:
        found["advice"] = graph_replay.tracing_advice(exercise, answer, call)
    traces = advise and exercise.traced is not None and not found["advice"]
    if exercise.learns and (traces or graph_replay.stays_in_tensorflow(answer, call)):
        with contextlib.suppress(Exception):  # what it returns is wrong, and the values show how
            found["gradients"] = graph_replay.gradients(exercise, answer, call)
    return found


def _settings(seen: Mapping[str, Any], values: dict[str, Any], calls: list[Call]) -> dict[str, Any]:
    """If the probe computed a value itself, the first call stands for the one that made it."""
    shapes = [documented_shapes(c.documented, c.arguments.arguments, c.result) for c in calls]
    settings = {}
    for name, value in seen.items():
        gave = [number for number, call in enumerate(calls) if call.gave(value)][:1]
        number = gave[0] if gave else 0
        settings[name] = _setting(calls[number].arguments) | {"axes": dict(sum(shapes[number], []))}
        if isinstance(values[name], dict):
            known = shapes[number] if gave else itertools.chain(*shapes)
            settings[name]["names"] = axis_names(values[name]["shape"], known)
    return settings


def _setting(call: inspect.BoundArguments) -> dict[str, Any]:
    numbers = {k: v for k, v in call.arguments.items() if type(v) in (int, float)}
    rows: list[Any] = []
    with contextlib.suppress(NotImplementedError):  # in a graph, a mask has no value
        mask = np.asarray(call.arguments.get("mask", []))
        rows = mask.reshape(len(mask), -1).tolist() if mask.dtype == bool and mask.ndim else []
    return {"numbers": numbers, "mask": rows}


def _is_blank(answer: Answer) -> bool:
    """Whether a function's body is only a docstring, `pass` or `...`."""
    if not inspect.isfunction(answer):
        return False
    idle = {"RESUME", "NOP", "RETURN_VALUE"}
    return all(
        step.opname in idle or (step.opname.endswith("_CONST") and step.argval is None)
        for step in dis.get_instructions(answer)
    )


def _unused(answer: Answer) -> list[str]:
    if not inspect.isfunction(answer):
        return []
    code = answer.__code__
    read: set[str] = set()
    for step in dis.get_instructions(code):
        if "LOAD_FAST" in step.opname:  # newer Pythons load two names in one step
            read.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    arguments = code.co_varnames[: code.co_argcount]
    return [name for name in arguments if name not in read and name not in code.co_cellvars]
