from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, SupportsFloat, SupportsIndex

from lanework import _core, _cuda
from lanework._errors import ArgumentError, CancelledError, UnavailableError
from lanework._records import Binding, EntryPoint, Explanation, Finding, Override, TraceLine, line_of
from lanework._source import Defines, Folders, Language, Path, read
from lanework._texture import arrays_in

Axes = SupportsIndex | Sequence[SupportsIndex]
Formats = Mapping[str, str]
Samplers = Mapping[str, dict[str, Any]]


class Findings(list[Finding]):
    """What a check found, errors first. `str` gives the whole report."""

    omitted = 0
    """The number of findings dropped by the limit of twenty of each kind."""
    accepted: tuple[Finding, ...] = ()
    """Those that a comment or the baseline accepts, which the list leaves out."""

    def __str__(self) -> str:
        more = [f"and {self.omitted} more"] if self.omitted else []
        text = "\n\n".join([*map(str, self), *more]) or "no findings"
        return f"{text}\n\n{len(self.accepted)} accepted" if self.accepted else text


class Trace(list[TraceLine]):
    """The lines that an invocation ran, in order. `str` gives them with their values."""

    def __str__(self) -> str:
        return "\n".join(map(str, self))


@dataclass(frozen=True)
class Reflection:
    """What a source declares, by name."""

    entry_points: Mapping[str, EntryPoint]
    bindings: Mapping[str, Binding]
    overrides: Mapping[str, Override]


@dataclass(frozen=True)
class _Recipe:
    """The settings with which a source is compiled. A pickled kernel holds these and the source."""

    name: str
    device: str
    entry: str
    overrides: dict[str, float]
    strict: bool
    subgroup_size: int
    cache: bool
    defines: dict[str, str] | None = None
    """None unless the source is HLSL."""
    bytecode: bytes | None = None
    """None unless the source is Tile IR."""


class Kernel:
    """An entry point, compiled for a device; `lanework.compile` makes one.

    It may be called from several threads at once. It pickles as its source, with what that includes, and is
    compiled again on loading.
    """

    def __init__(self, module: _core.Module, recipe: _Recipe) -> None:
        self._module = module
        self._recipe = recipe
        self._options = _core.KernelOptions(
            recipe.entry, recipe.overrides, recipe.strict, recipe.subgroup_size, 0, recipe.cache
        )
        self._callable = _core.Callable(_open(recipe.device), module, self._options)
        self._is_on_gpu = recipe.device == "cuda"
        # Then an argument may hold arrays, whose stream a call must find.
        self._takes_nested_arrays = self._is_on_gpu and any(
            binding.texture or "[" in binding.name or "." in binding.name for binding in module.bindings
        )

    def __call__(self, workgroups: Axes | None = None, /, **bindings: Any) -> None:
        """Runs the kernel, which writes its outputs in place.

        Args:
            workgroups: How many, as a number or as up to three; by position or by name.
            **bindings: A value for each binding that the entry point uses, by its name. An array of NumPy,
                PyTorch, CuPy or any library with DLPack or the buffer protocol is shared, not copied. A
                binding that is only read also takes a dict, a sequence or a number, laid out by its type.
                A texture takes an array or a `Texture`, a sampler a dict, and an array of resources a list.
                Unless a binding has the name, `timeout` is in seconds, and `threads` caps the cpu's threads.

        On cuda the work is queued on the current stream of the arrays' library, and the call returns at once.

        Raises:
            ArgumentError: A binding is wrong, missing or unknown. Nothing was written.
            CancelledError: The timeout passed.
        """
        self._callable.dispatch(workgroups, bindings, self._queue(bindings) if self._is_on_gpu else None)

    def check(self, workgroups: Axes | None = None, /, **bindings: Any) -> Findings:
        """Runs the kernel on the host and returns its data races, overruns and other problems.

        Unless a binding has the name, `baseline` is a file of accepted findings, `schedules` is how many
        other legal orders to try, and `log` is a CheckLog that also gets the findings.

        On a timeout it raises CancelledError, whose `findings` holds what was found so far.
        """
        return self._check(workgroups, bindings, None, None, None)

    def _check(
        self,
        workgroups: Axes | None,
        bindings: dict[str, Any],
        schedules: object,
        baseline: object,
        log: object,
    ) -> Findings:
        queue = self._queue(bindings)
        found, accepted, omitted, is_finished = self._callable.check(
            workgroups, bindings, queue, schedules, baseline, log
        )
        findings = Findings(found)
        findings.accepted, findings.omitted = accepted, omitted
        if not is_finished:
            error = CancelledError(f"the check of '{self.entry}' was stopped; so far it found:\n{findings}")
            error.findings = findings
            raise error
        return findings

    def trace(
        self, workgroups: Axes | None = None, invocation: Axes | None = None, /, **bindings: Any
    ) -> Trace:
        """Runs the kernel in the interpreter and returns the lines and values of one invocation.

        `invocation` is a global id, by position or by name. `line=N` leaves out all other lines.
        """
        packed = self._callable.trace(workgroups, invocation, bindings, self._queue(bindings))
        return Trace(line_of(packed, index) for index in range(len(packed)))

    def explain(
        self,
        *,
        formats: Formats | None = None,
        samplers: Samplers | None = None,
        mipmapped: Iterable[str] = (),
    ) -> Explanation:
        """How each line compiles for this machine's cpu. The arguments are as for `export`."""
        return self._module.explain(self._assuming(formats, samplers, mipmapped))

    def export(
        self,
        to: Literal["wgsl", "hlsl", "cuda", "ir", "asm"],
        *,
        formats: Formats | None = None,
        samplers: Samplers | None = None,
        mipmapped: Iterable[str] = (),
    ) -> str:
        """The kernel as WGSL, as HLSL, as CUDA C++, as lanework's IR, or as this machine's assembly.

        The code depends on what a call would learn from its textures and samplers. `formats` and `samplers`
        give those by the binding's name, and `mipmapped` names the textures that have several levels.
        """
        return self._module.emit(str(to), self._assuming(formats, samplers, mipmapped))

    @property
    def entry(self) -> str:
        """The entry point's name."""
        return self._callable.entry

    @property
    def device(self) -> str:
        return self._recipe.device

    @property
    def workgroup_size(self) -> tuple[int, int, int]:
        """The workgroup size, with overrides applied."""
        x, y, z = self._callable.workgroup_size
        return x, y, z

    @property
    def bindings(self) -> Mapping[str, Binding]:
        """The bindings that the entry point uses, by name."""
        used = self._entry_point().bindings
        return _by_name(binding for binding in self._module.bindings if binding.name in used)

    @property
    def overrides(self) -> Mapping[str, Override]:
        """The overrides that the entry point uses, by name."""
        used = self._entry_point().overrides
        return _by_name(override for override in self._module.overrides if override.name in used)

    def __repr__(self) -> str:
        signature = f"{self.entry}({', '.join(self.bindings)})"
        return f"<lanework.Kernel {signature} of {self._recipe.name} on {self.device}>"

    def __reduce__(self) -> tuple[object, ...]:
        fields = {name: value for name, value in vars(self._recipe).items() if value is not None}
        return _unpickle, (self._module.text, fields, self._module.includes)

    def _entry_point(self) -> EntryPoint:
        return next(entry for entry in self._module.entry_points if entry.name == self.entry)

    def _queue(self, bindings: Mapping[str, Any]) -> _cuda.Queue | None:
        if self._takes_nested_arrays:
            return _cuda.queue_for(arrays_in(bindings.values()))
        return _cuda.queue_for(bindings.values()) if self._is_on_gpu else None

    def _assuming(
        self, formats: Formats | None, samplers: Samplers | None, mipmapped: Iterable[str]
    ) -> _core.KernelOptions:
        for name, given in ("formats", formats), ("samplers", samplers):
            if not isinstance(given, Mapping | None):
                raise ArgumentError(f"{name}: expected a dict, not a {type(given).__name__}")
        return self._options.assuming(
            {str(name): str(format_) for name, format_ in (formats or {}).items()},
            dict(samplers or {}),
            [mipmapped] if isinstance(mipmapped, str) else [str(name) for name in mipmapped],
        )


def _unpickle(text: str, fields: dict[str, Any], includes: dict[str, str] | None = None) -> Kernel:
    """Stored pickles name this function and the recipe's fields, so a new field needs a default."""
    recipe = _Recipe(**fields)
    if recipe.bytecode is not None:
        return Kernel(_core.Module.from_tile_ir(recipe.bytecode, recipe.name, {}), recipe)
    if recipe.defines is None:
        return Kernel(_core.Module.from_wgsl(text.encode(), recipe.name), recipe)
    return Kernel(
        _core.Module.from_hlsl(text.encode(), recipe.name, recipe.defines, [], includes or {}), recipe
    )


def _by_name(items: Iterable[Any]) -> dict[str, Any]:
    return {item.name: item for item in items}


def _open(device: str) -> _core.Device:
    if device == "cuda":
        _cuda.load_nvrtc()
    return _core.Device(device)


def _override_value(key: object, value: Any) -> float:
    is_bool = getattr(value, "shape", None) == () and isinstance(value.item(), bool)
    if not is_bool and (not isinstance(value, Real) or (isinstance(value, int) and abs(value) > 2**128)):
        raise ArgumentError(f"override '{key}': expected a number or a bool, not {value!r:.60}")
    return float(value)


def compile(
    source: Path | bytes,
    entry: str | None = None,
    device: str = "cpu",
    overrides: Mapping[Any, SupportsFloat] | None = None,
    *,
    defines: Defines | None = None,
    include_folder: Folders | None = None,
    language: Language | None = None,
    strict: bool = False,
    subgroup_size: int = 32,
    cache: bool = True,
) -> Kernel:
    """Compiles an entry point for a device.

    Args:
        source: WGSL or HLSL text, Tile IR bytecode, or the path of a file that holds one. A string is a
            path unless it starts with `#` or has a brace, a semicolon or a newline.
        entry: The entry point's name; it may be left out if there is one.
        device: "cpu", "cuda" or "interp", or a `torch.device` of one of those.
        overrides: Values by name or by `@id`.
        defines: HLSL's macros. A value is text or a number; None stands for 1, as with a bare `-D`.
        include_folder: A folder, or a list of them, where HLSL's `#include`s are looked for. Without it, a
            file includes only from its own folder, and text reads no file.
        language: By default a file's extension decides, and text with `@compute` is WGSL. Other text is
            HLSL if it has `[numthreads(` or a directive, or if `defines` or `include_folder` is given.
        strict: Never fuses a multiply with an add, so that devices can be compared exactly.
        subgroup_size: A power of two from 4 to 128; always 32 on cuda.
        cache: Whether to use the kernel cache on disk.

    Raises:
        CompileError: The source is wrong.
        ArgumentError: Another argument is wrong, or the file cannot be read.
        UnavailableError: The machine lacks the device.
    """
    if not isinstance(subgroup_size, Integral) or not 0 <= subgroup_size < 2**32:
        raise ArgumentError(f"subgroup_size: expected a power of two from 4 to 128, not {subgroup_size!r}")
    module, name, macros, bytecode = read(source, language, defines, include_folder)
    if overrides is not None and not isinstance(overrides, Mapping):
        raise ArgumentError(f"overrides: expected a dict, not a {type(overrides).__name__}")
    values = {str(key): _override_value(key, value) for key, value in (overrides or {}).items()}
    device_name = str(device).removesuffix(":0")
    return Kernel(
        module,
        _Recipe(
            name,
            device_name,
            str(entry or ""),
            values,
            bool(strict),
            int(subgroup_size),
            bool(cache),
            macros,
            bytecode,
        ),
    )


def reflect(
    source: Path | bytes,
    *,
    defines: Defines | None = None,
    include_folder: Folders | None = None,
    language: Language | None = None,
) -> Reflection:
    """Validates a source, given as for `compile`, and returns what it declares without compiling it."""
    module = read(source, language, defines, include_folder).module
    return Reflection(_by_name(module.entry_points), _by_name(module.bindings), _by_name(module.overrides))


def devices() -> dict[str, str]:
    """The devices that this machine has, each with a line that describes it."""
    found = {}
    for name in _core.Device.names():
        try:
            found[name] = _open(name).description()
        except UnavailableError:
            continue
    return found
