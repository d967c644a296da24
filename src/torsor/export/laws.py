"""The laws' header and source file, from the same traced forms that Python compiles."""

from collections.abc import Iterator
from enum import IntEnum, IntFlag

from torsor.compiler import c
from torsor.compiler.c_text import comment, literal, wrapped
from torsor.compiler.program import Function, trace
from torsor.export.text import enumeration, filled, statuses
from torsor.laws import Context, Flag, Mode, ModelClass, ModelId, Quality, Status, model_info
from torsor.laws.evaluation import kernel
from torsor.laws.further import FURTHER
from torsor.laws.law import Law, Versioned
from torsor.laws.models import MODELS, VERSION, quality
from torsor.laws.traced import Extreme, NotOrdinary, Traced

_LAWS: tuple[Law, ...] = (*MODELS.values(), *FURTHER)
_MODES = (Mode.GAME_FAST, Mode.PC_PRECISION)  # FULL needs arithmetic of any precision
_DECLINED = "NOT_ORDINARY"
_PREFIXES: dict[type[IntEnum | IntFlag], str] = {
    Status: "TORSOR_STATUS",
    Mode: "TORSOR_MODE",
    Quality: "TORSOR_QUALITY",
    Flag: "TORSOR_FLAG",
    ModelId: "TORSOR_MODEL",
    ModelClass: "TORSOR_CLASS",
}
_ASCII = str.maketrans(
    {
        "ρ": "rho",
        "μ": "mu",
        "π": "pi",
        "‖": "|",
        "′": "'",
        "²": "^2",
        "½": "1/2",
        "₁": "1",
        "₂": "2",
        "ₙ": "n",
        "ₜ": "t",
    }
)


def law_files() -> dict[str, str]:
    """The text of the header and of the source, by file name."""
    return {"torsor_laws.h": _header(), "torsor_laws.c": _source()}


def _header() -> str:
    return filled(
        "laws.h",
        statuses=_enumeration(Status),
        modes=_enumeration(Mode),
        qualities=_enumeration(Quality),
        flags=_enumeration(Flag),
        models=_enumeration(ModelId),
        classes=_enumeration(ModelClass),
        default_mode=Context().mode.name,
        default_tolerance=Context().tolerance,
        declarations="\n\n".join(f"{comment(_summary(law))}\n{_prototype(law)};" for law in _LAWS),
    )


def _source() -> str:
    forms = c.CFile(statuses(_PREFIXES[Status], {NotOrdinary: _DECLINED}))
    for law in _LAWS:
        for fast in (False, True) if _approximates(law) else (False,):
            for form in (Traced, Extreme):
                forms.define(_form_name(law, form, fast), kernel(law, form, fast).function, static=True)
    return filled(
        "laws.c",
        declined=_DECLINED,
        forms=forms.text(),
        infos="\n".join(map(_info, MODELS)),
        unsupported=" && ".join(f"context->mode != {_constant(mode)}" for mode in _MODES),
        default_mode=_constant(Context().mode),
        default_tolerance=literal(Context().tolerance),
        definitions="\n\n".join(map(_definition, _LAWS)),
    )


def _enumeration(kind: type[IntEnum | IntFlag]) -> str:
    return enumeration(_PREFIXES[kind], kind.__members__)


def _constant(member: IntEnum | IntFlag) -> str:
    return f"{_PREFIXES[type(member)]}_{member.name}"


def _approximates(law: Law) -> bool:
    return isinstance(law, Versioned) and law.approximates


def _form_name(law: Law, form: type[Traced], fast: bool) -> str:
    return f"{law.name}_{'fast_' if fast else ''}{'extreme' if form is Extreme else 'ordinary'}"


def _ports(law: Law) -> Function:
    return kernel(law, Extreme, False).function


def _summary(law: Law) -> str:
    domain = dict.fromkeys(check.message for check in trace(_ports(law)).checks)
    parts = [f"{sentence}." for sentence in (law.equation, *domain)]
    if isinstance(law, Versioned):
        parts.append(f"The main value is {next(iter(law.results))}, and the residual {law.residual_equation}.")
    return " ".join(parts).translate(_ASCII)


def _prototype(law: Law) -> str:
    """The context takes the place of the tolerance, which is a form's last input."""
    inputs = c.input_parameters(_ports(law))[:-1]
    outputs = ["torsor_result *result"] if isinstance(law, Versioned) else c.output_parameters(_ports(law))
    return wrapped(f"int torsor_{law.name}(", ["const torsor_context *context", *inputs, *outputs], ")")


def _definition(law: Law) -> str:
    statements = _with_evidence(law) if isinstance(law, Versioned) else _plain(law)
    body = "\n".join(f"    {line}" for statement in statements for line in statement.split("\n"))
    return f"{_prototype(law)}\n{{\n{body}\n}}"


def _plain(law: Law) -> Iterator[str]:
    yield from _evaluation(law, c.output_names(_ports(law)))
    yield "return status;"


def _with_evidence(law: Versioned) -> Iterator[str]:
    """Outputs go to the fields of the same names, except `at_rest`, which is a flag."""
    places = {name: f"found.{name}" if shape else f"&found.{name}" for name, shape in law.outputs().items()}
    yield f"if (!is_prepared(result)) return {_constant(Status.INVALID_ARGUMENT)};"
    yield "torsor_result found = blank_result;"
    if "at_rest" in places:
        places["at_rest"] = "&at_rest"
        yield "double at_rest = 0.0;"
    yield from _evaluation(law, list(places.values()))
    yield f"if (status != {_constant(Status.OK)}) return status;"
    yield f"found.model_id = {_constant(law.model_id)};"
    yield f"found.model_version = {VERSION};"
    game, pc = (_constant(quality(law, mode)) for mode in _MODES)
    yield f"found.quality = fast ? {game} : {pc};" if law.approximates else f"found.quality = {pc};"
    yield f"found.flags = {_constant(Flag.VALID)};"
    if law.approximates:
        yield f"if (fast) found.flags |= {_constant(Flag.APPROXIMATE)};"
    if "at_rest" in places:
        yield f"if (at_rest > 0.0) found.flags |= {_constant(Flag.AT_REST)};"
    yield "*result = found;"
    yield "return status;"


def _evaluation(law: Law, outputs: list[str]) -> Iterator[str]:
    """Statements that leave `status`: the context's, else the ordinary form's, else the extreme form's."""
    arguments = [*(argument.name for argument in law.arguments), "context->tolerance", *outputs]
    yield "int status = check_context(context);"
    yield f"if (status != {_constant(Status.OK)}) return status;"
    if _approximates(law):
        yield f"const int fast = context->mode == {_constant(Mode.GAME_FAST)};"
    yield wrapped(f"status = {_callee(law, Traced)}(", arguments, ");")
    yield f"if (status == {_DECLINED})"
    yield wrapped(f"status = {_callee(law, Extreme)}(", arguments, ");", indent="    ")


def _callee(law: Law, form: type[Traced]) -> str:
    precise = _form_name(law, form, False)
    return f"(fast ? {_form_name(law, form, True)} : {precise})" if _approximates(law) else precise


def _info(model_id: ModelId) -> str:
    info = model_info(model_id)
    served = [mode for mode in _MODES if mode in info.supported_modes]
    named = ("model_id", "model_class", "game_quality", "pc_quality", "unlimited_quality")
    fields = {
        "struct_size": "sizeof(torsor_info)",
        "struct_version": "TORSOR_STRUCT_VERSION",
        "model_version": info.model_version,
        **{name: _constant(getattr(info, name)) for name in named},
        "supported_modes": " | ".join(f"TORSOR_MODE_BIT({_constant(mode)})" for mode in served),
        "unlimited_requires_higher_fidelity_model": int(info.unlimited_requires_higher_fidelity_model),
    }
    return "\n".join(["    {", *(f"        .{name} = {value}," for name, value in fields.items()), "    },"])
