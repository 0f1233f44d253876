"""Run a probe once more, and record what the answer gives to each of its parts.

A part is a function, layer or model that the probe passes in, or a layer that the answer must keep
under a given name. Recording replaces functions with wrappers, so this run never decides a mark.
"""

import contextlib
import functools
import inspect
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from seq2seq.course.exercises.declaration import Answer, Exercise
from seq2seq.course.exercises.observe import observe, without_warnings
from seq2seq.course.exercises.solutions import blank_source
from seq2seq.course.exercises.values import plain

LIBRARIES = ("builtins", "collections", "functools", "keras", "numpy", "tensorflow")
MAX_CALLS = 200  # of parts, within one call of the answer

Leaves = dict[str, Any]  # plain values by their place, such as `past[0]`


@dataclass(eq=False)
class Call:
    name: str
    parameters: list[str]
    arguments: Leaves
    result: Leaves | None = None  # None if it raised an exception
    parts: list["Call"] = field(default_factory=list)  # of a call of the answer itself
    available: set[str] = field(default_factory=set)  # the names of the parts that it could call


def record_calls(exercise: Exercise, answer: Answer, seed: int) -> list[Call]:
    """Each call that the probe makes of the answer, with the calls of parts within it."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(without_warnings())
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))  # it was printed before
        log = _Log(stack)
        watched: Answer
        if inspect.isclass(answer):
            watched = log.answer_class(answer, exercise)
        else:
            watched = log.answer_function(answer, exercise.reference, "")
        observe(exercise, watched, seed, trusted=True)
    return log.calls


class _Log:
    def __init__(self, undo: contextlib.ExitStack) -> None:
        self.calls: list[Call] = []
        self._undo = undo
        self._names: set[str] = set()
        self._watched: dict[int, Any] = {}
        self._running: list[bool] = []  # for each unfinished call: does it run the answer's code?

    def answer_class(self, answer: type, exercise: Exercise) -> type:
        given = blank_source(exercise)
        named = set(re.findall(r"`(?:self\.)?(\w+)`", given))
        named -= {each.name for each in _parameters(exercise.reference)}  # `dropout` may be a rate
        methods = {
            name: self.answer_function(getattr(answer, name), documented, name)
            for name in re.findall(r"^    def (\w+)\(self", given, re.MULTILINE)
            if hasattr(answer, name) and (documented := getattr(exercise.reference, name))
        }
        initialise: Any = methods.get("__init__", answer.__init__)  # type: ignore[misc]

        def __init__(instance: Any, *args: Any, **kwargs: Any) -> None:
            initialise(instance, *args, **kwargs)
            for name in sorted(named & vars(instance).keys()):
                self._watch_layers(vars(instance)[name], name)

        return type(answer.__name__, (answer,), methods | {"__init__": __init__})

    def answer_function(self, function: Answer, documented: Answer, name: str) -> Answer:
        parameters = _parameters(documented)
        names = [each.name for each in parameters]

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if self._running or not _is_eager():
                return function(*args, **kwargs)
            given = [
                value if place == "self" else self._watch(value, place)
                for place, value in zip(names, args, strict=False)
            ]
            given += args[len(given) :]
            record = _new_call(name, parameters, args, kwargs)
            record.available = self._names
            self.calls.append(record)
            return self._run(record, True, lambda: function(*given, **kwargs))

        return call

    def _part_function(self, function: Answer, signature_of: Any, name: str) -> Answer:
        parameters = _parameters(signature_of)
        self._names.add(name)

        def call(*args: Any, **kwargs: Any) -> Any:
            is_wanted = self._running[-1:] == [True] and len(self.calls[-1].parts) < MAX_CALLS
            if not is_wanted or not _is_eager():
                return function(*args, **kwargs)
            record = _new_call(name, parameters, args, kwargs)
            self.calls[-1].parts.append(record)
            calls_back = any(map(inspect.isfunction, args))
            result = self._run(record, calls_back, lambda: function(*args, **kwargs))
            self._watch_layers(result, f"{name}(...)")  # such as a cell that it made
            return result

        return functools.update_wrapper(call, function, updated=())

    def _run(self, record: Call, runs_the_answer: bool, function: Callable[[], Any]) -> Any:
        self._running.append(runs_the_answer)
        try:
            result = function()
        finally:
            self._running.pop()
        record.result = dict(_leaves(result, ""))
        return result

    def _watch(self, value: Any, name: str) -> Any:
        """`value`, with every part in it watched."""
        if inspect.isroutine(value) or isinstance(value, functools.partial):
            return self._part_function(value, value, name)
        if type(value) in (list, tuple, dict):
            items = dict(_items(value))
            new = {key: self._watch(item, f"{name}[{key!r}]") for key, item in items.items()}
            if any(new[key] is not items[key] for key in items):
                return new if type(value) is dict else type(value)(new.values())
        elif hasattr(value, "__dict__") and not inspect.isclass(value):
            self._watch_object(value, name)
        return value

    def _watch_layers(self, value: Any, name: str) -> None:
        import keras

        if isinstance(value, keras.Layer):
            self._watch_object(value, name)
        elif isinstance(value, list | tuple):
            for index, item in enumerate(value):
                self._watch_layers(item, f"{name}[{index}]")

    def _watch_object(self, part: Any, name: str) -> None:
        """Give it a recording subclass for a while, so that it stays the same object."""
        original = type(part)
        if id(part) in self._watched or not (names := _method_names(original)):
            return
        self._watched[id(part)] = part
        methods = {}
        for each in names:
            method = getattr(part, each)
            signature_of = part if each == "__call__" else method
            label = name if each in ("call", "__call__") else f"{name}.{each}"
            methods[each] = staticmethod(self._part_function(method, signature_of, label))
        object.__setattr__(part, "__class__", type(original.__name__, (original,), methods))
        self._undo.callback(object.__setattr__, part, "__class__", original)
        for attribute, value in list(vars(part).items()):
            if not attribute.startswith("_"):
                self._watch_layers(value, f"{name}.{attribute}")


def _method_names(kind: type) -> set[str]:
    """A layer's `call`, and the public methods that no library wrote."""
    import keras

    names = {
        name
        for base in kind.__mro__
        if base.__module__.partition(".")[0] not in LIBRARIES
        for name, value in vars(base).items()
        if inspect.isfunction(value) and (name == "__call__" or not name.startswith("_"))
    }
    return names - set(dir(keras.Layer)) | {"call"} if issubclass(kind, keras.Layer) else names


def _is_eager() -> bool:
    import tensorflow as tf

    return bool(tf.executing_eagerly())


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # a built-in function may have no signature
        return []
    return [each for each in found if each.kind is each.POSITIONAL_OR_KEYWORD]


def _new_call(
    name: str, parameters: list[inspect.Parameter], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Call:
    """Arguments are named by the parameters, however they were passed."""
    names = [each.name for each in parameters]
    names += [f"args[{index}]" for index in range(len(args) - len(names))]
    given = {each.name: each.default for each in parameters if each.default is not each.empty}
    given |= dict(zip(names, args, strict=False)) | kwargs
    if "training" in given:
        given["training"] = bool(given["training"])  # None means False
    names = [each for each in names if each != "self" and each in given]
    return Call(name, names, dict(leaf for each in names for leaf in _leaves(given[each], each)))


def _items(container: Any) -> Iterator[tuple[Any, Any]]:
    return iter(container.items() if isinstance(container, dict) else enumerate(container))


def _holds_arrays(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(_holds_arrays(item) for _, item in _items(value))
    return bool(getattr(value, "ndim", 0))


def _leaves(value: Any, place: str) -> Iterator[tuple[str, Any]]:
    """The arrays in a nest, one by one. Other data, such as a list of words, stays whole."""
    if isinstance(value, list | tuple | dict) and _holds_arrays(value):
        for key, item in _items(value):
            yield from _leaves(item, f"{place}[{key!r}]")
    elif not callable(value):
        try:
            leaf = plain(value)
        except Exception:  # it has no value, as a symbolic tensor has not
            return
        if not isinstance(leaf, dict) or leaf["data"] is not None:
            yield place, leaf
