"""The tags and attributes of MJCF, and those of them that are refused.

As in MuJoCo, an unknown word is an error: it is a slip, or a newer feature, and either could change the motion.
"""

from torsor.core.errors import unknown_name
from torsor.formats.xml import Element

ORIENTATIONS = ("quat", "axisangle", "xyaxes", "zaxis", "euler")

_POSE = "pos " + " ".join(ORIENTATIONS)
_ITEM = "name class group user"
_LIMITED = """limited range margin solreflimit solimplimit solreffriction solimpfriction frictionloss stiffness damping
    armature springyield actuatorfrclimited actuatorfrcrange"""
_TENDON = f"{_ITEM} {_LIMITED} springlength tensionref width material rgba"
_EQUALITY = "name class active solref solimp"
_ACTUATOR = f"""{_ITEM} joint jointinparent tendon site refsite cranksite slidersite cranklength body gear ctrllimited
    ctrlrange forcelimited forcerange lengthrange armature damping delay nsample interp"""

_ACTUATORS = {
    "general": """actdim actearly actlimited actrange dyntype gaintype biastype dynprm gainprm biasprm inheritrange
        input velrange ffrange""",
    "motor": "",
    "position": "kp kv dampratio timeconst inheritrange",
    "velocity": "kv",
    "intvelocity": "kp kv dampratio inheritrange actlimited actrange",
    "damper": "kv",
    "cylinder": "timeconst area diameter bias",
    "muscle": "timeconst tausmooth range force scale lmin lmax vmax fpmax fvmax",
    "adhesion": "gain",
}
ACTUATOR_TAGS = tuple(_ACTUATORS)

_IN_BODY = "body frame replicate attach inertial joint freejoint geom site camera light"

# By "PARENT/TAG", or else by "TAG": its attributes, and the tags inside it. "*" is for what changes no motion.
_GRAMMAR = {
    "mujoco": (
        "model",
        """compiler option size statistic visual default extension asset worldbody deformable contact tendon equality
        actuator sensor custom keyframe""",
    ),
    "compiler": (
        """alignfree angle assetdir autolimits balanceinertia boundinertia boundmass conflict coordinate discardvisual
        eulerseq fitaabb fusestatic inertiafromgeom inertiagrouprange meshdir passthrough savecanonical savecompiled
        saveinertial settotalmass strippath texturedir usethread""",
        "lengthrange",
    ),
    "lengthrange": ("accel interval inttotal maxforce mode timeconst timestep tolrange useexisting uselimit", ""),
    "option": (
        """actuatorgroupdisable apirate ccd_iterations ccd_tolerance cone density fricmix gravity impratio integrator
        iterations jacobian ls_iterations ls_tolerance magnetic mpr_iterations mpr_tolerance noslip_iterations
        noslip_tolerance o_friction o_margin o_solimp o_solref sdf_initpoints sdf_iterations sleep_tolerance solmix
        solver timestep tolerance viscosity wind""",
        "flag",
    ),
    "flag": (
        """actuation autoreset clampctrl constraint contact damper diagexact energy equality eulerdamp filterparent
        frictionloss fwdinv gravity invdiscrete ipc island limit midphase multiccd nativeccd override primalnoslip
        refsafe sensor sensornoise sleep speculative spring warmstart""",
        "",
    ),
    **dict.fromkeys(["size", "statistic", "visual", "custom", "extension", "texture", "skin", "light"], ("*", "*")),
    **dict.fromkeys(["material", "camera", "default/flex"], ("*", "*")),
    "default": (
        "class",
        "default mesh texture material joint geom site camera light flex pair equality tendon " + " ".join(_ACTUATORS),
    ),
    "asset": ("", "mesh hfield skin texture material model"),
    "mesh": (
        """name class file content_type vertex face normal texcoord facetexcoord smoothnormal scale refpos refquat
        inertia maxhullvert material builtin params""",
        "",
    ),
    "hfield": ("name file content_type nrow ncol elevation size", ""),
    "model": ("name file content_type", ""),
    "worldbody": ("", _IN_BODY),
    "body": (f"name childclass {_POSE} gravcomp mocap fuse simple sleep user", _IN_BODY),
    "frame": (f"name childclass {_POSE}", _IN_BODY),
    "replicate": ("count offset euler sep childclass", _IN_BODY),
    "attach": ("model body frame prefix", ""),
    "inertial": (f"{_POSE} mass diaginertia fullinertia", ""),
    "joint": (f"{_ITEM} {_LIMITED} type pos axis ref springref springdamper actuatorgravcomp", ""),
    "freejoint": ("name group align", ""),
    "geom": (
        f"""{_ITEM} {_POSE} type size fromto mesh hfield fitscale mass density shellinertia material rgba castshadow
        contype conaffinity condim priority friction margin gap solref solimp solmix adhesion surfacevel fluidshape
        fluidcoef""",
        "",
    ),
    "site": (f"{_ITEM} {_POSE} type size fromto mesh material rgba", ""),
    "deformable": ("", "skin"),
    "contact": ("", "pair exclude"),
    "pair": ("name class geom1 geom2 condim friction margin gap solref solimp solreffriction adhesion", ""),
    "exclude": ("name body1 body2", ""),
    "mujoco/tendon": ("", "spatial fixed"),
    "default/tendon": (_TENDON, ""),
    "spatial": (_TENDON, "site geom pulley"),
    "spatial/site": ("site capstan", ""),
    "spatial/geom": ("geom sidesite capstan", ""),
    "pulley": ("divisor", ""),
    "fixed": (_TENDON, "joint"),
    "fixed/joint": ("joint coef", ""),
    "mujoco/equality": ("", "connect weld joint tendon"),
    "default/equality": (_EQUALITY, ""),
    "connect": (f"{_EQUALITY} body1 body2 site1 site2 anchor", ""),
    "weld": (f"{_EQUALITY} body1 body2 site1 site2 anchor relpose torquescale", ""),
    "equality/joint": (f"{_EQUALITY} joint1 joint2 polycoef", ""),
    "equality/tendon": (f"{_EQUALITY} tendon1 tendon2 polycoef", ""),
    "actuator": ("", " ".join(_ACTUATORS)),
    **{tag: (f"{_ACTUATOR} {own}", "") for tag, own in _ACTUATORS.items()},
    "sensor": ("", "*"),
    "keyframe": ("", "key"),
    "key": ("name time qpos qvel act ctrl mpos mquat", ""),
}
_WORDS = {key: tuple(frozenset(words.split()) for words in entry) for key, entry in _GRAMMAR.items()}

_REFUSED_TAGS = {
    **dict.fromkeys(["flex", "flexcomp", "flexstrain", "flexvert", "composite"], "deformable bodies (flex)"),
    "plugin": "plugins",
    **dict.fromkeys(["pid", "dcmotor", "orientation"], "actuators of that kind"),
}
_REFUSED_ATTRIBUTES = {
    **dict.fromkeys(["frame/scale", "frame/scaling", "frame/massscale"], "scaled frames"),
    "geom/turns": "spools",
    "key/plastic": "plastic springs",
}


def refusal(element: Element, what: str, feature: str) -> Exception:
    """The error for a feature of MJCF that torsor lacks. `what` is the tag or attribute that asks for it."""
    return element.error(f"{what} is refused: torsor does not simulate {feature}")


def check_words(root: Element) -> None:
    """In file order, so that the first fault is the one reported."""
    pending = [(root, "", frozenset(["mujoco"]))]
    while pending:
        element, parent, allowed = pending.pop()
        if element.tag not in allowed:
            if element.tag in _REFUSED_TAGS:
                raise refusal(element, f"<{element.tag}>", _REFUSED_TAGS[element.tag])
            raise element.error(f"<{parent}> has an {unknown_name('tag', element.tag, sorted(allowed))}")
        attributes, inside = _WORDS.get(f"{parent}/{element.tag}") or _WORDS[element.tag]
        for attribute in element.attributes:
            if attribute not in attributes and "*" not in attributes and not attribute.startswith(("xmlns", "xsi:")):
                if feature := _REFUSED_ATTRIBUTES.get(f"{element.tag}/{attribute}"):
                    raise refusal(element, f"{attribute} in <{element.tag}>", feature)
                raise element.error(
                    f"<{element.tag}> has an {unknown_name('attribute', attribute, sorted(attributes))}"
                )
        if "*" not in inside:
            pending += [(child, element.tag, inside) for child in reversed(element.children)]
